import type { Manifest } from "../kube/object";
import { isObject, type Json, type JsonObject, objectsAt } from "../lib/json";
import { hasUnknown } from "../lib/unknown";

/** The fields in an object's `spec` that its CRD among `manifests` lacks, and the values that the CRD does not take. */
export function schemaViolations(object: Manifest, manifests: readonly Manifest[]): string[] {
  const crd = manifests.find((manifest) => objectsAt(manifest, "spec", "names")[0]?.kind === object.kind);
  const version = objectsAt(crd, "spec", "versions").find(({ name }) => name === object.apiVersion.split("/")[1]);
  const [schema] = objectsAt(version, "schema", "openAPIV3Schema", "properties", "spec");
  return violationsIn(object.spec, schema, "spec");
}

function violationsIn(value: Json | undefined, schema: JsonObject | undefined, path: string): string[] {
  if (!schema || value === undefined || value === null) return [];
  const type = Array.isArray(value) ? "array" : typeof value;
  const isCollection = [type, schema.type].some((one) => one === "array" || one === "object");
  // A variable may be what makes a number or a boolean of a string.
  if (
    typeof schema.type === "string" &&
    type !== schema.type &&
    (isCollection || schema.type === "string") &&
    !hasUnknown(value)
  )
    return [`${path} must be of the type ${schema.type}`];
  if (Array.isArray(value)) return value.flatMap((item) => violationsIn(item, objectsAt(schema, "items")[0], path));
  if (!isObject(value)) {
    const allowed = schema.enum;
    if (!Array.isArray(allowed) || allowed.includes(value) || hasUnknown(value)) return [];
    return [
      `${path} is ${JSON.stringify(value)}, and must be one of ${allowed.map((entry) => JSON.stringify(entry)).join(", ")}`,
    ];
  }
  const [properties] = objectsAt(schema, "properties");
  if (!properties) return [];
  return Object.entries(value).flatMap(([name, member]) => {
    const [memberSchema] = objectsAt(properties, name);
    return memberSchema ? violationsIn(member, memberSchema, `${path}.${name}`) : [`${path}.${name} does not exist`];
  });
}
