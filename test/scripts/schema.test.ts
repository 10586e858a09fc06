import { resources, types } from "../../schema.json";

test("no type ends in Args, which Pulumi adds itself in other languages", () => {
  expect(Object.keys(types).filter((token) => token.endsWith("Args"))).toEqual([]);
});

// Pulumi's generator for Go writes a type's Args only for an Input, or from the first plain object on, in the order of names.
test("no plain list of objects precedes the first plain object, which would keep the generated Go from compiling", () => {
  const properties = Object.entries<any>(Object.values(resources)[0].inputProperties).sort(([a], [b]) =>
    a < b ? -1 : 1,
  );
  const isPlainObject = (type: any) => type?.plain && (types as any)[type.$ref?.replace("#/types/", "")]?.properties;
  const first = properties.find(
    ([, type]) => isPlainObject(type) || isPlainObject(type.items ?? type.additionalProperties),
  );
  expect(first![1].type).toBeUndefined();
});
