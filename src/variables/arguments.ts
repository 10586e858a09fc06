import { credential, type Field, flag, knownText, memberPath, record, shape, type Validation } from "../args/fields";
import { dnsName } from "../args/names";
import { stateConfigMapRef } from "../flux/model/stored";
import { InvalidValue } from "../lib/invalid-value";

export interface VariablesConfig {
  readonly values: Readonly<Record<string, string>>;
  readonly secrets: Readonly<Record<string, string>>;
  readonly name: string;
  readonly root: boolean;
}

/** The API server's limit for a ConfigMap or a Secret. */
const MAX_BYTES = 2 ** 20;

function variableName(name: string): string {
  // A plain object cannot hold the key `__proto__`.
  if (/^[_A-Za-z]\w{0,252}$/.test(name) && name !== "__proto__") return name;
  throw new InvalidValue("is not a name that Flux accepts; use letters, digits and underscores, and no digit first");
}

function variableValue(value: string): string {
  if (!value.includes("\n")) return value;
  const fix = /\n./.test(value) ? "pass it in base64, or as JSON" : "remove the one at its end";
  throw new InvalidValue(`holds a line feed, which Flux would drop; ${fix}`);
}

function asText(field: Field<string>): Field<string> {
  return (value, path, validation) =>
    field(typeof value === "number" || typeof value === "boolean" ? String(value) : value, path, validation);
}

const given = shape({
  values: record(asText(credential(variableValue)), variableName),
  secrets: record(asText(credential(variableValue)), variableName),
  name: knownText(dnsName),
  root: flag,
});

export const variables: Field<VariablesConfig> = (value, path, validation) => {
  const args = given(value, path, validation);
  if (!args) return undefined;
  const config = { values: {}, secrets: {}, name: "cluster-variables", root: true, ...args };
  checkVariables(config, validation);
  const entries = Object.entries<string>(config.values);
  const secret = entries.filter(([key]) => validation.isSecret(memberPath(`${path}.values`, key)));
  return {
    ...config,
    values: Object.fromEntries(entries.filter((entry) => !secret.includes(entry))),
    secrets: { ...config.secrets, ...Object.fromEntries(secret) },
  };
};

function checkVariables({ values, secrets, name }: VariablesConfig, { refuse }: Validation): void {
  for (const key of Object.keys(secrets).filter((key) => Object.hasOwn(values, key))) {
    refuse(`variables.secrets["${key}"]`, "is in variables.values too; keep one");
  }
  for (const [member, entries] of Object.entries({ values, secrets })) {
    if (Buffer.byteLength(Object.values(entries).join("")) <= MAX_BYTES) continue;
    refuse(`variables.${member}`, "holds more than 1 MiB, the limit of one object; keep large values in Git");
  }
  if (name === stateConfigMapRef("").name) refuse("variables.name", "is the component's own ConfigMap; choose another");
}
