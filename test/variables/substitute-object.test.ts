import { mergeVariables } from "../../src/flux/build/merge-variables";
import { isEncrypted } from "../../src/flux/model/variables";
import { withVariables } from "../../src/variables/substitute-object";
import { idOf } from "../../src/kube/object";
import { UNKNOWN } from "../../src/lib/unknown";

const object = (data: Record<string, string>) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name: "a" },
  data,
});
const postBuild = {
  substitute: { cluster: "inline" },
  substituteFrom: [
    { kind: "ConfigMap", name: "first" },
    { kind: "Secret", name: "second" },
    { kind: "ConfigMap", name: "absent", optional: true },
  ],
};
const found = new Map([
  ["ConfigMap/ns/first", { cluster: "first", region: "first", zone: "first" }],
  ["Secret/ns/second", { region: "second" }],
]);

const merged = (sources: Map<string, any>, otherwise: any = "missing") =>
  mergeVariables(postBuild, "ns", (ref) => sources.get(idOf(ref)) ?? otherwise);
const strict = { strict: true };

test("later sources win, inline values win over all, and only a required source makes the set incomplete", async () => {
  expect(await merged(found)).toMatchObject({
    values: { cluster: "inline", region: "second", zone: "first" },
    unreadSource: undefined,
  });
  expect((await merged(new Map())).unreadSource).toBe("Secret/ns/second");
});

test("a source that cannot be read may override those before it", async () => {
  const variables = await merged(new Map([...found, ["Secret/ns/second", "unknown"]]));
  expect(variables.certain).toEqual({ cluster: "inline" });
});

test("a string that holds a Secret's variable is reported, even in another spelling", async () => {
  const variables = await merged(found);
  expect(withVariables(object({ a: "in-${region^^}", b: "same" }), variables, strict).secretStrings).toEqual([
    "in-SECOND",
  ]);
  expect(withVariables(object({ a: "${zone}" }), variables, strict).secretStrings).toEqual([]);
});

test("a preview that cannot read the sources knows only the inline values", async () => {
  const manifest = object({ a: "${cluster}", b: "${zone:=default}" });
  const variables = await merged(new Map(), "unknown");
  expect(withVariables(manifest, variables, { strict: false, unset: UNKNOWN }).object.data).toEqual({
    a: "inline",
    b: UNKNOWN,
  });
});

test("in strict mode, an unset variable is refused by name", async () => {
  const variables = await merged(found);
  expect(() => withVariables(object({ a: "${typo}" }), variables, strict)).toThrow(
    /\[patch-failed\].* ConfigMap\/a uses the variable typo/,
  );
});

test("a Secret counts as encrypted with SOPS metadata, or when it was generated from an encrypted file", () => {
  const secret = (text: string) => ({ ...object({ a: Buffer.from(text).toString("base64") }), kind: "Secret" });
  const secrets = [{ ...secret("x"), sops: {} }, secret("ENC[AES256_GCM,data:x]"), secret("plain")];
  expect(secrets.map(isEncrypted)).toEqual([true, true, false]);
});
