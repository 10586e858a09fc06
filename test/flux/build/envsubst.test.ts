import { Child, program } from "../../../sandbox";
import { envsubst } from "../../../src/flux/build/envsubst";
import { substitute } from "../../../src/flux/build/substitute";
import { InvalidValue } from "../../../src/lib/invalid-value";

const VARIABLES: Record<string, string> = { host: "shop.eu.example.com", Name: "Web", empty: "", path: "a/b/c" };
const expand = (template: string) => envsubst(template, (name) => VARIABLES[name] ?? "");

const TEMPLATES = [
  ...["${host}", "$host $(host) $${host} $$$$ $", "${unset}", "${#host}", "a${Name}b${Name}"],
  ...[
    "${unset:=x}",
    "${empty:-x}",
    "${host:-x}",
    "${unset=x}",
    "${host:+x}",
    "${unset:?x}",
    "${unset:=${Name}-${Name}}",
    "${unset:=}",
  ],
  ...["${Name,}", "${Name,,}", "${host^}", "${host^^}"],
  ...["${host:5}", "${host:5:2}", "${host: -3}", "${host:50}", "${host:x}"],
  ...[
    "${host/./-}",
    "${host//./-}",
    "${host//./}",
    "${host/#shop/web}",
    "${host/%com/org}",
    "${host/#shop/}",
    "${path//\\//-}",
  ],
  ...[
    "${host#*.}",
    "${host##*.}",
    "${host%.*}",
    "${host%%.*}",
    "${host#s?op}",
    "${host%.com}",
    "${path##*/}",
    "${path%/*}",
    "${host#[a-s]}",
  ],
  ...["${host#[a-Z]}", "${host#[!a]}", "${host#[^a]}", "${host#[s}", "${host#[\\w]}", "${host%[a-z]}", "${host%]z-a[}"],
];

test("expands what `flux envsubst` expands", async () => {
  const input = `${TEMPLATES.join("\n")}\n`;
  const { stdout } = await new Child(await program("flux"), ["envsubst"], { input, env: VARIABLES }).done;
  const expected = stdout.split("\n");
  expect(TEMPLATES.map((template) => [template, expand(template)])).toEqual(
    TEMPLATES.map((template, index) => [template, expected[index]]),
  );
});

test("a negative length counts from the end, as in Flux 2.9", () => {
  expect([expand("${host:0:-4}"), expand("${host:10:-15}")]).toEqual(["shop.eu.example", ""]);
});

test.each(["${", "${}", "${a", "${a.b}", "${a:=b"])("refuses %s, as Flux does", async (input) => {
  expect((await new Child(await program("flux"), ["envsubst"], { input }).done).ok).toBe(false);
  expect(() => expand(input)).toThrow(InvalidValue);
});

describe("in an object", () => {
  const object = (metadata: object = {}) => ({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: "app-${env}", ...metadata },
    data: { count: "${count}" },
  });

  test("the text is parsed again, without the line feeds of values", () => {
    expect(substitute(object(), { env: "pr\nod", count: "3" }, { strict: true })).toMatchObject({
      metadata: { name: "app-prod" },
      data: { count: 3 },
    });
  });

  test("an unset variable is empty, or an error in strict mode", () => {
    expect(substitute(object(), { count: "3" }, { strict: false }).metadata.name).toBe("app-");
    expect(() => substitute(object(), { count: "3" }, { strict: true })).toThrow(
      "uses the variable env, which is not set",
    );
  });

  test.each(["labels", "annotations"])("%s can opt out", (field) => {
    const optedOut = object({ [field]: { "kustomize.toolkit.fluxcd.io/substitute": "disabled" } });
    expect(substitute(optedOut, {}, { strict: true })).toEqual(optedOut);
  });
});
