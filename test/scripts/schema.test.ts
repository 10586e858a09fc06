import { resources, types } from "../../schema.json";

const objects: Record<string, any> = types;

test("no type ends in Args, which Pulumi adds itself in other languages", () => {
  expect(Object.keys(types).filter((token) => token.endsWith("Args"))).toEqual([]);
});

test("each type in a list has a member that is an Input, without which the generated Go does not compile", () => {
  const members = [
    Object.values(resources)[0].inputProperties,
    ...Object.values(objects).map(({ properties }) => properties ?? {}),
  ];
  const listed = members
    .flatMap((all) => Object.values<any>(all))
    .flatMap(({ items }) => items?.$ref?.replace("#/types/", "") ?? []);
  const isAllPlain = (token: string) =>
    objects[token].properties && Object.values<any>(objects[token].properties).every(({ plain }) => plain);
  expect(listed).toContain("flux-bootstrap:index:BeforeFlux");
  expect(listed.filter(isAllPlain)).toEqual([]);
});
