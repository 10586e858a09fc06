import fc from "fast-check";
import { parseManifests } from "../../../src/kube/parse-manifests";
import type { Json } from "../../../src/lib/json";
import { emitYaml } from "../../../src/lib/yaml/emit";

const HEAD = "apiVersion: v1\nkind: Thing\nmetadata:\n  name: a\n";
const thing = { apiVersion: "v1", kind: "Thing", metadata: { name: "a" } };

describe("parseManifests", () => {
  test.each<[string, Json]>([
    ["on", true],
    ["N", false],
    ["~", null],
    ["0644", 420],
    ["0o644", 420],
    ["089", 89],
    ["-0x1F", -31],
    ["1_000", 1000],
    ["1e3", 1000],
    [".5", 0.5],
    ["1:30", "1:30"],
    ["2024-01-02", "2024-01-02"],
    ["1.2.3", "1.2.3"],
    ["'on'", "on"],
    ["!!str 12", "12"],
    ["{ <<: { a: 1 }, b: 2 }", { a: 1, b: 2 }],
    ["{ a: 1, <<: [{ a: 2, b: 2 }, { b: 3, c: 3 }], '<<': 4 }", { a: 1, b: 2, c: 3, "<<": 4 }],
    ["[&a 1, &b [*a], &a 2, *b, *a]", [1, [1], 2, [1], 2]],
  ])("reads %s as Kubernetes does", (spelling, value) => {
    expect(parseManifests(`${HEAD}value: ${spelling}\n`, "f")).toEqual([{ ...thing, value }]);
  });

  const two = `${HEAD}text: |\n  a\n\n  b\n---\n${HEAD}`;
  test.each([
    ["a BOM", `\uFEFF${two}`],
    ["CRLF", two.replaceAll("\n", "\r\n")],
    ["CR alone", two.replaceAll("\n", "\r")],
    ["CRLF converted twice", two.replaceAll("\n", "\r\r\n")],
    ["an indent", `\n${two.replace(/^/gm, "    ")}`],
    ["empty documents", `---\n# nothing\n---\n${two}---\n`],
    ["no final newline", two.trimEnd()],
    ["a List", JSON.stringify({ kind: "List", items: [{ ...thing, text: "a\n\nb\n" }, thing] })],
  ])("tolerates %s", (_, text) => {
    expect(parseManifests(text, "f")).toEqual([{ ...thing, text: "a\n\nb\n" }, thing]);
  });

  test.each([
    ["```yaml\n" + HEAD + "```\n", /f\.yaml is not valid YAML: .* at line 1/],
    [`${HEAD}token: hunter2: x\n`, /f\.yaml is not valid YAML: .* at line 5/],
    [`${HEAD}token:\u00a0hunter2\n`, /line 5 holds a non-breaking space/],
    [`${HEAD}token: *hunter2\n`, /an alias/],
    [`${HEAD}loop: &hunter2 [*hunter2]\n`, /an alias/],
    [`${HEAD}---\ntoken: hunter2\n`, /line 6 of f\.yaml starts no Kubernetes object/],
  ])("says where %j is wrong without quoting it", (text, message) => {
    expect(() => parseManifests(text, "f.yaml")).toThrow(message);
    expect(() => parseManifests(text, "f.yaml")).not.toThrow(/hunter2/);
  });
});

describe("emitYaml", () => {
  test("orders keys naturally and leaves out undefined ones", () => {
    expect(emitYaml({ a10: [[1, 2], {}], a9: "on", B: [], _: null, gone: undefined })).toBe(
      '_: null\nB: []\na9: "on"\na10:\n- - 1\n  - 2\n- {}\n',
    );
  });

  test("writes what parseManifests reads back", () => {
    fc.assert(
      fc.property(fc.jsonValue({ maxDepth: 3 }), (generated) => {
        const object = { ...thing, value: JSON.parse(JSON.stringify(generated)) };
        expect(parseManifests(emitYaml(object), "f")).toEqual([object]);
      }),
      { seed: 1, numRuns: 300 },
    );
  });
});
