import * as pulumi from "@pulumi/pulumi";
import { memberPath } from "../../args/fields";
import { UNKNOWN } from "../../lib/unknown";

// Converts Pulumi's inputs to plain values and back. All other modules work on plain values, so that no resource is
// registered inside an `apply` and a preview lists every resource.

/** `apply` never runs on an unknown, so finding out whether an Output is known needs these hidden members. */
interface OutputInternals {
  readonly isKnown: Promise<boolean>;
  promise(withUnknowns: boolean): Promise<unknown>;
  allResources?: () => Promise<Set<pulumi.Resource>>;
}

export interface ResolvedInputs {
  /** Each unknown part is replaced by `UNKNOWN`. */
  readonly value: unknown;
  /** The paths of the values that arrived as Pulumi secrets, as `memberPath` writes them. */
  readonly secretPaths: ReadonlySet<string>;
  readonly dependencies: readonly pulumi.Resource[];
}

export async function resolveInputs(input: unknown): Promise<ResolvedInputs> {
  const secretPaths = new Set<string>();
  const dependencies = new Set<pulumi.Resource>();
  const visit = async (pending: unknown, path: string, secret: boolean): Promise<unknown> => {
    const value: unknown = await pending;
    if (pulumi.Output.isInstance(value)) {
      const internals = value as unknown as OutputInternals;
      for (const resource of (await internals.allResources?.()) ?? []) dependencies.add(resource);
      const inner = await internals.promise(true);
      // An object that is only partly unknown keeps its other members.
      const whollyUnknown = !(await internals.isKnown) && !pulumi.containsUnknowns(inner);
      return visit(whollyUnknown ? UNKNOWN : inner, path, secret || (await pulumi.isSecret(value)));
    }
    if (secret) secretPaths.add(path);
    if (pulumi.isUnknown(value)) return UNKNOWN;
    if (typeof value !== "object" || value === null) return value;
    if (pulumi.Resource.isInstance(value) || Buffer.isBuffer(value)) return Symbol("not plain data");
    if (Array.isArray(value)) return Promise.all(value.map((item, index) => visit(item, `${path}[${index}]`, secret)));
    const entries = Object.entries(value).map(
      async ([key, item]) => [key, await visit(item, memberPath(path, key), secret)] as const,
    );
    return Object.fromEntries(await Promise.all(entries));
  };
  return { value: await visit(input, "", false), secretPaths, dependencies: [...dependencies] };
}

export async function resolveString(input: pulumi.Input<string | undefined>): Promise<string> {
  const { value } = await resolveInputs(input);
  // A resource that the engine skipped has no outputs.
  return typeof value === "string" ? value : UNKNOWN;
}

export function unknownInput(): pulumi.Output<unknown> {
  return pulumi.output(pulumi.unknown);
}

/** Turns each string in `value` that is unknown, or that holds one of `secrets`, into an unknown or secret Output. */
export function toInput<T>(value: T, secrets: ReadonlySet<string> = new Set()): T {
  const convert = (item: unknown): unknown => {
    if (typeof item === "string") {
      if (item.includes(UNKNOWN)) return unknownInput();
      return [...secrets].some((secret) => item.includes(secret)) ? pulumi.secret(item) : item;
    }
    if (typeof item !== "object" || item === null) return item;
    return Array.isArray(item)
      ? item.map(convert)
      : Object.fromEntries(Object.entries(item).map(([key, member]) => [key, convert(member)]));
  };
  // Wherever Pulumi takes a string, it takes an Output of one.
  return convert(value) as T;
}
