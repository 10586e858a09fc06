import { parseSetValue, setAt } from "../../src/before-flux/helm/set-value";

test.each([
  ["text", "text"],
  ["", ""],
  ["6443", 6443],
  ["-1", -1],
  ["0", 0],
  ["0123", "0123"],
  ["1.5", "1.5"],
  ["TRUE", true],
  ["null", null],
  ['"6443"', "6443"],
  ["'true'", "true"],
  ["a=b", "a=b"],
  ["line\n", "line\n"],
  ["a\\,b", "a,b"],
  ["{a,2,b\\,c}", ["a", 2, "b,c"]],
  ['"{1,2}"', ["1", "2"]],
])("%j is read as %j", (text, value) => {
  expect(parseSetValue(text)).toEqual(value);
});

test.each(["hunter2,b", "hunter2\\\\,b", "{hunter2"])(
  "%j is refused without being quoted, unless it is literal",
  (text) => {
    expect(() => parseSetValue(text)).toThrow(/^(?!.*hunter2).*backslash/);
    expect(parseSetValue(text, true)).toBe(text);
  },
);

test.each([
  ["a.c", { a: { b: 1, c: "x" } }],
  ["a.b\\.yaml", { a: { b: 1, "b.yaml": "x" } }],
  ["l[1].k", { a: { b: 1 }, l: [null, { k: "x" }] }],
  ["l[0][0]", { a: { b: 1 }, l: [["x"]] }],
])("sets %s", (path, expected) => {
  const values = { a: { b: 1 } };
  setAt(values, path, "x");
  expect(JSON.parse(JSON.stringify(values))).toEqual(expected);
});

test("a path is only data", () => {
  const values = {};
  setAt(values, "__proto__.polluted", "x");
  expect(JSON.stringify(values)).toBe('{"__proto__":{"polluted":"x"}}');
  expect({}).not.toHaveProperty("polluted");
  expect(() => setAt({ a: 1 }, "a.b", "x")).toThrow("in the way");
  expect(() => setAt({}, "a[99999999]", "x")).toThrow("index above");
});
