import type { LiveObject } from "../../kube/live";
import { isManifest, type Manifest } from "../../kube/object";
import { InvalidValue } from "../../lib/invalid-value";
import { compareVersions } from "../../lib/version";
import { emitYaml } from "../../lib/yaml/emit";
import { parseYaml } from "../../lib/yaml/parse";
import { SUBSTITUTE } from "../model/metadata";
import type { Variables } from "../model/variables";
import { envsubst } from "./envsubst";

export interface SubstituteOptions {
  /** Makes a variable that is unset and has no default an error. */
  readonly strict: boolean;
  /** The value of every variable that `variables` lacks. */
  readonly unset?: string;
}

/** Whether the kustomize-controller among `objects` fails on a variable that is not set. */
export function isStrict(version: string, objects: readonly (Manifest | LiveObject)[]): boolean {
  const controller = objects.find(
    ({ kind, metadata }) => kind === "Deployment" && metadata.name === "kustomize-controller",
  );
  const gates = JSON.stringify(controller ?? {}).matchAll(/StrictPostBuildSubstitutions=(true|false)/g);
  const gate = [...gates].at(-1)?.[1];
  return gate === undefined ? compareVersions(version, "2.9", 2) >= 0 : gate === "true";
}

/** Whether substitution may change the object. */
export function usesVariables(object: Manifest): boolean {
  const { labels, annotations } = object.metadata;
  const optsOut = labels?.[SUBSTITUTE] === "disabled" || annotations?.[SUBSTITUTE] === "disabled";
  return !optsOut && /\$[${]/.test(JSON.stringify(object));
}

/**
 * Applies `postBuild` variables to one object as kustomize-controller does: to its YAML text, which is then parsed again.
 * It throws an `InvalidValue`, whose message holds no value.
 */
export function substitute(object: Manifest, variables: Variables, { strict, unset }: SubstituteOptions): Manifest {
  if (!usesVariables(object)) return object;
  const text = envsubst(emitYaml(object), (name, hasDefault) => {
    const value = Object.hasOwn(variables, name) ? variables[name] : unset;
    if (value === undefined && strict && !hasDefault)
      throw new InvalidValue(`uses the variable ${name}, which is not set`);
    return (value ?? "").replaceAll("\n", "");
  });
  const [document] = parseYaml(text, (fault) => new InvalidValue(`is not valid YAML after substitution: ${fault}`));
  if (isManifest(document?.value)) return document.value;
  throw new InvalidValue("has no kind or name after substitution");
}
