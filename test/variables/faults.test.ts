import { changedFields, unsetVariables } from "../../src/variables/faults";
import { object } from "../support/cloud";

const secret = (password: string) => object("v1", "Secret", "a/b", { stringData: { password } });
const custom = (value: unknown) => object("example.com/v1", "Thing", "a/b", { spec: { value } });

test.each(["!x", "#x", "xK9 #tail", "*x", '{"a":1}', "a: b", " x", '"x"', "~", "123", "true", "'", "- x"])(
  "the password %j would not arrive whole, and gets a spelling with which it does",
  (P) => {
    const spelling = "${quote:='}${P//'/''}${quote:='}";
    expect(changedFields(secret("${P}"), { P }, ["P"])).toEqual([
      { field: "stringData.password", names: ["P"], spelling },
    ]);
    expect(changedFields(secret(spelling), { P }, ["P"])).toEqual([]);
  },
);

test.each([
  ["3", "${V}", true],
  ["true", "${V}", true],
  ["[80, 443]", "${V}", true],
  ["", "${V}", true],
  ["#x", "a${V}", true],
  ["a: b #c", "line\n${V}\n", true],
  ["production", "${V:0:4}", true],
  ["0123", "${V}", false],
  ["1.10", "${V}", false],
  ["yes", "${V}", false],
  ["a: b", ["${V}"], false],
])("%j in a field with %j arrives whole: %s", (V, template, isWhole) => {
  expect(changedFields(custom(template), { V }, ["V"])).toHaveLength(isWhole ? 0 : 1);
});

test("an unset variable counts unless it has a default, is escaped or the object opts out", () => {
  const script = custom("rm -r /data/${DIR} ${SET} ${A:=b} $${B} $C");
  expect(unsetVariables(script, { SET: "" })).toEqual(["DIR"]);
  script.metadata.annotations = { "kustomize.toolkit.fluxcd.io/substitute": "disabled" };
  expect(unsetVariables(script, {})).toEqual([]);
});
