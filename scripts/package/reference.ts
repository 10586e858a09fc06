import type { Property, Schema, SchemaType } from "./schema";

const EXAMPLE = `new FluxBootstrap("flux", {
  version: "v2.8.8",
  context: "prod",
  github: { repository: "acme/fleet" },
  path: "clusters/prod",
});`;

const INTRODUCTION = [
  ["```ts", EXAMPLE, "```"].join("\n"),
  "Names are TypeScript's. An argument marked *plain* cannot be an output of another resource, though its members may be.",
].join("\n\n");

/** docs/reference.md. It throws for a member without a doc comment. */
export function renderReference(schema: Schema): string {
  const { resources, types } = withTypeScriptNames(schema);
  const components = Object.entries(resources).flatMap(([token, resource]) => [
    `## ${nameOf(token)}`,
    resource.description ?? "",
    "### Arguments",
    members(token, { properties: resource.inputProperties, required: resource.requiredInputs }),
    "### Outputs",
    members(token, { properties: resource.properties }),
  ]);
  const nested = Object.entries(types)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([token, type]) => [`## ${nameOf(token)}`, type.enum ? values(token, type) : members(token, type)]);
  const notice = "<!-- Written by `npm run generate` from the doc comments in src/. -->";
  return `${[notice, "# Reference", INTRODUCTION, ...components, ...nested].join("\n\n")}\n`;
}

/** The package exports the interface `Git` as `GitArgs`. */
function withTypeScriptNames(schema: Schema): Schema {
  const text = JSON.stringify(schema).replace(/flux-bootstrap:index:\w+/g, (token) =>
    schema.types[token]?.properties ? `${token}Args` : token,
  );
  return JSON.parse(text) as Schema;
}

const nameOf = (token: string): string => token.replace(/.*:/, "");

function members(token: string, { properties = {}, required = [] }: SchemaType): string {
  const rows = Object.entries(properties).map(([name, property]) => {
    const marks = [required.includes(name) && "required", property.plain && "plain"].filter(Boolean);
    return [`\`${name}\``, [typeOf(property), ...marks].join(", "), described(`${token}.${name}`, property)];
  });
  return table(["Name", "Type", "Description"], rows);
}

function values(token: string, type: SchemaType): string {
  const rows = (type.enum ?? []).map((member) => [
    `\`${member.value}\``,
    described(`${token}.${member.value}`, member),
  ]);
  return table(["Value", "Description"], rows);
}

function described(what: string, { description }: { readonly description?: string }): string {
  // The analyzer turns a comment with an inline tag into "[object Object]".
  if (!description || description.includes("[object")) throw new Error(`${what} needs a doc comment in plain prose`);
  return description.replace(/\s+/g, " ").replaceAll("|", "\\|");
}

function typeOf({ type = "any", $ref, items, additionalProperties }: Property): string {
  if ($ref?.startsWith("#/types/")) return `[${nameOf($ref)}](#${nameOf($ref).toLowerCase()})`;
  if (items) return `list of ${typeOf(items)}`;
  return additionalProperties ? `map of ${typeOf(additionalProperties)}` : type;
}

function table(header: readonly string[], rows: readonly (readonly string[])[]): string {
  return [header, header.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}
