import { InvalidValue, trimmed } from "../lib/invalid-value";
import { isObject } from "../lib/json";
import { UNKNOWN } from "../lib/unknown";

/** The path of an object's member, as a program would write it. */
export function memberPath(path: string, key: string): string {
  if (!/^[A-Za-z_]\w*$/.test(key)) return `${path}[${JSON.stringify(key)}]`;
  return path === "" ? key : `${path}.${key}`;
}

/** Collects the problems and the secrets that are found while the arguments are read. */
export class Validation {
  readonly problems: string[] = [];
  /** The normalized forms of the secret arguments, other than credentials. */
  readonly secretValues = new Set<string>();

  constructor(private readonly secretPaths: ReadonlySet<string>) {}

  /** Whether the argument arrived as a Pulumi secret. The path of a map's entry has brackets for any key. */
  isSecret(path: string): boolean {
    return this.secretPaths.has(path.replace(/\["([A-Za-z_]\w*)"\]/g, ".$1"));
  }

  readonly refuse = (path: string, reason: string): void => {
    this.problems.push(`${path}: ${reason}`);
  };

  /** Runs a parser, and records its error as a problem with `path`. `isSecret` cuts the value out of that error. */
  attempt<T>(path: string, parse: () => T, isSecret = false): T | undefined {
    try {
      return parse();
    } catch (error) {
      if (!(error instanceof InvalidValue)) throw error;
      this.refuse(path, isSecret ? error.message.replace(/^"([^"\\]|\\.)*"/, "[secret]") : error.message);
      return undefined;
    }
  }

  /** Parses a string, unless it is unknown. A refused one becomes unknown, which rules skip, so a mistake gets one message. */
  parse(path: string, value: string, parser: Parser): string {
    if (value === UNKNOWN) return UNKNOWN;
    return this.attempt(path, () => parser(value), this.isSecret(path)) ?? UNKNOWN;
  }
}

export type Field<T> = (value: unknown, path: string, validation: Validation) => T | undefined;
export type Value<F> = F extends Field<infer T> ? T : never;
type Parser = (text: string) => string;

const MUST_BE_KNOWN = "decides which resources exist, so a preview must know it; pass a plain value";

const WOULD_LEAK =
  "is a Pulumi secret, but would show in Git or in the cluster; keep it in a Secret, or use pulumi.unsecret if it is none";

function typed<T, R>(
  expected: string,
  is: (value: unknown) => value is T,
  read: (value: T, path: string, validation: Validation) => R,
): Field<R> {
  return (value, path, validation) => {
    if (value === undefined || value === null) return undefined;
    return validation.attempt(path, () => {
      if (is(value)) return read(value, path, validation);
      if (value === UNKNOWN) throw new InvalidValue(MUST_BE_KNOWN);
      const fix = is("") && ["number", "boolean"].includes(typeof value) ? "put it in quotes" : `pass ${expected}`;
      throw new InvalidValue(`is ${kindOf(value)}; ${fix}`);
    });
  };
}

function kindOf(value: unknown): string {
  if (Array.isArray(value)) return "a list";
  if (isObject(value)) return "an object";
  return ["string", "number", "boolean"].includes(typeof value) ? `a ${typeof value}` : "not plain data";
}

const isString = (value: unknown): value is string => typeof value === "string";
const isBoolean = (value: unknown): value is boolean => typeof value === "boolean";
const isNumber = (value: unknown): value is number => typeof value === "number";

/** A string that goes to Git or shows in the cluster, and so cannot be a Pulumi secret. It may be unknown in a preview. */
export function text(parse: Parser = trimmed): Field<string> {
  return typed("a string", isString, (value, path, validation) => {
    if (!validation.isSecret(path)) return validation.parse(path, value, parse);
    validation.refuse(path, WOULD_LEAK);
    return UNKNOWN;
  });
}

/** A string that may be a Pulumi secret: it goes only into a Secret, or says where the source or the cluster is. */
export function textOrSecret(parse: Parser = trimmed): Field<string> {
  return typed("a string", isString, (value, path, validation) => {
    const parsed = validation.parse(path, value, parse);
    if (validation.isSecret(path) && parsed !== "" && parsed !== UNKNOWN) validation.secretValues.add(parsed);
    return parsed;
  });
}

/** A string that a preview must know, because it names resources or decides which resources exist. */
export function knownText(parse: Parser = trimmed, field = text): Field<string> {
  return (value, path, validation) => {
    if (value === UNKNOWN) validation.refuse(path, MUST_BE_KNOWN);
    return field(parse)(value, path, validation);
  };
}

/** A string that is used only in inputs that are always secret, so `Validation.secretValues` need not track it. */
export function credential(parse: Parser = trimmed): Field<string> {
  return typed("a string", isString, (value, path, validation) => validation.parse(path, value, parse));
}

export const flag: Field<boolean> = typed("true or false", isBoolean, (value) => value);

export function integer(min: number, max = Number.MAX_SAFE_INTEGER): Field<number> {
  const range = max < 1e9 ? `from ${min} to ${max}` : `from ${min} up`;
  return typed("a whole number", isNumber, (value) => {
    if (Number.isInteger(value) && value >= min && value <= max) return value;
    throw new InvalidValue(`${value} is out of range; use a whole number ${range}`);
  });
}

export function list<T>(item: Field<T>): Field<T[]> {
  return typed("a list", Array.isArray, (values: unknown[], path, validation) =>
    values.flatMap((value, index) => item(value, `${path}[${index}]`, validation) ?? []),
  );
}

export function record<T>(item: Field<T>, parseKey: Parser = trimmed): Field<Record<string, T>> {
  return typed("an object", isObject, (values, path, validation) => {
    const result: Record<string, T> = {};
    // Sorted, because other Pulumi languages pass maps in any order, and the entries are written to a file.
    for (const key of Object.keys(values).sort()) {
      const at = `${path}[${JSON.stringify(key)}]`;
      const name = validation.attempt(at, () => parseKey(key));
      const value = item(values[key], at, validation);
      if (name !== undefined && value !== undefined) result[name] = value;
    }
    return result;
  });
}

type Fields = Record<string, Field<unknown>>;
export type Shape<F extends Fields, R extends string> = { [K in keyof F]?: Value<F[K]> } & Record<R, string>;

/**
 * An object with named members. A misspelt name is refused, since ignoring it would silently use a default. The
 * `required` members must be strings; a missing member reads as unknown.
 */
export function shape<F extends Fields & Record<R, Field<string>>, R extends string = never>(
  fields: F,
  required: readonly R[] = [],
): Field<Shape<F, NoInfer<R>>> {
  const names = Object.keys(fields);
  return typed("an object", isObject, (values, path, validation) => {
    const at = (key: string): string => (path === "" ? key : `${path}.${key}`);
    for (const key of Object.keys(values).filter((key) => !names.includes(key) && values[key] !== undefined)) {
      const meant = names.find((name) => looseSpelling(name) === looseSpelling(key));
      const fix = meant ? `write "${meant}"` : `use one of ${names.join(", ")}`;
      validation.refuse(at(key), `is not an argument; ${fix}`);
    }
    for (const key of required) {
      if (values[key] === undefined || values[key] === null) validation.refuse(at(key), "is required; set it");
    }
    const result: Record<string, unknown> = {};
    for (const [key, field] of Object.entries(fields)) {
      const value = field(values[key], at(key), validation);
      if (value !== undefined) result[key] = value;
    }
    for (const key of required) result[key] ??= UNKNOWN;
    return result as Shape<F, R>;
  });
}

/** Gives the same result for `private_key`, `private-key` and `privateKeys`. */
function looseSpelling(name: string): string {
  return name.toLowerCase().replace(/[-_s]/g, "");
}

export function oneOf(...choices: readonly string[]): Parser {
  return (value) => {
    const choice = choices.find((choice) => choice.toLowerCase() === value.trim().toLowerCase());
    if (choice !== undefined) return choice;
    throw new InvalidValue(`${JSON.stringify(value)} is not known; use one of ${choices.join(", ")}`);
  };
}

export function matching(pattern: RegExp, expected: string): Parser {
  return (value) => {
    if (!pattern.test(value.trim())) throw new InvalidValue(`${JSON.stringify(value)} is not valid; use ${expected}`);
    return value.trim();
  };
}
