import { idOf, type ObjectRef } from "../../kube/object";
import type { JsonObject } from "../../lib/json";
import { stringifiedEntries, type Variables, type VariablesObject, variableSources } from "../model/variables";

export interface MergedVariables {
  readonly values: Variables;
  /** The names whose values may come from a Secret. */
  readonly secretNames: ReadonlySet<string>;
  /** The last source that is required and missing, or that cannot be read. It may set any variable. */
  readonly unreadSource?: string;
  /** The `values` that `unreadSource` cannot override. */
  readonly certain: Variables;
  /** Whether Flux leaves the objects as they are, since it has nothing to substitute. */
  readonly isSkipped: boolean;
}

/** Merges a Kustomization's variables as Flux does: later sources win over earlier ones, and `substitute` wins over all. */
export async function mergeVariables(
  postBuild: JsonObject,
  namespace: string | undefined,
  read: (ref: ObjectRef, index: number) => VariablesObject | Promise<VariablesObject>,
): Promise<MergedVariables> {
  const sources = variableSources(postBuild, namespace).map(async ({ optional, ...ref }, index) => ({
    ref,
    optional,
    found: await read(ref, index),
  }));
  const inline = Object.fromEntries(stringifiedEntries(postBuild.substitute));
  const secretNames = new Set<string>();
  let [values, certain]: [Variables, Variables] = [{}, {}];
  let unreadSource: string | undefined;
  for (const { ref, optional, found } of await Promise.all(sources)) {
    if (typeof found === "object") {
      [values, certain] = [
        { ...values, ...found },
        { ...certain, ...found },
      ];
      if (ref.kind === "Secret") for (const name of Object.keys(found)) secretNames.add(name);
    } else if (found === "unknown" || !optional) [certain, unreadSource] = [{}, idOf(ref)];
  }
  [values, certain] = [
    { ...values, ...inline },
    { ...certain, ...inline },
  ];
  const isSkipped = Object.keys(values).length === 0 && !unreadSource && postBuild.substituteStrategy !== "Always";
  return { values, certain, secretNames, unreadSource, isSkipped };
}
