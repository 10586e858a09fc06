import type { Config } from "../args/config";
import { isStrict } from "../flux/build/substitute";
import { crdVersionsOf, droppedVersions } from "../flux/model/crd-versions";
import { inventoryEntries } from "../flux/model/inventory";
import { FLUX_KINDS, type FluxObject } from "../flux/model/kinds";
import { VERSION } from "../flux/model/metadata";
import { currentReady } from "../flux/model/status";
import { SET_VARIABLE, type Variables, variableSourcesOf } from "../flux/model/variables";
import type { ClusterState } from "../flux/operations/read-cluster";
import { kindDefinedBy, KINDS, type ObjectKind } from "../kube/live";
import { groupOf, idOf, type Manifest, type ObjectRef } from "../kube/object";
import { atMost, type Problem } from "../lib/failure";
import { isObject, valuesUnder } from "../lib/json";
import { liveCrds, liveObject, storedOf } from "../plan/inputs";
import { changedFields, unsetVariables, usedVariables } from "../variables/faults";
import { renderVariables } from "../variables/render";
import type { Build } from "./build";
import type { Walk } from "./walk";

/** What this run asks of the builds of Kustomizations. */
export interface Expectations {
  /** The stack's variables, and the `idOf` of the two objects that hold them. */
  readonly variables: Variables;
  readonly variableIds: readonly string[];
  /** Whether kustomize-controller starts to fail on a variable that is not set. */
  readonly becomesStrict: boolean;
  /** Objects in which a variable that is not set does no harm, since Flux builds them and never applies them. */
  readonly skippedIds: readonly string[];
  readonly removedApis: readonly ObjectKind[];
  /** The source that this run replaces, if its generated keys go with it. */
  readonly revokedSource?: ObjectRef;
}

const MAX_LINES = 12;

export function expectationsOf(config: Config, cluster: ClusterState, objects: readonly Manifest[]): Expectations {
  const ref = { ...KINDS.deployment, namespace: config.namespace, name: "kustomize-controller" };
  const [wasStrict, strict] = [liveObject(cluster, ref), objects.find((object) => idOf(object) === idOf(ref))].map(
    (controller) => controller !== undefined && isStrict(controller.metadata.labels?.[VERSION] ?? "", [controller]),
  );
  const crdVersions = crdVersionsOf(objects);
  const hadKeys = storedOf(cluster, config).keys !== undefined;
  const gitSource = { ...config.install.source, ...FLUX_KINDS.gitRepository };
  return {
    revokedSource: hadKeys && config.source.kind !== gitSource.kind ? gitSource : undefined,
    variables: { ...config.variables?.values, ...config.variables?.secrets },
    variableIds: renderVariables(config).map(idOf),
    becomesStrict: strict === true && !wasStrict,
    skippedIds: config.source.ref && !strict ? objects.map(idOf) : [],
    removedApis: liveCrds(cluster).flatMap((crd) => {
      const { apiVersion, kind } = kindDefinedBy(crd);
      return droppedVersions(crd, crdVersions).map((version) => ({
        apiVersion: `${groupOf(apiVersion)}/${version}`,
        kind,
      }));
    }),
  };
}

/** Builds each Kustomization that the run could break or give a wrong value, and compares the result with what was asked. */
export async function brokenBuilds(
  { model, checker, verdicts }: Walk,
  { variables, variableIds, becomesStrict, skippedIds, removedApis, revokedSource }: Expectations,
): Promise<Problem[]> {
  const isRemoved = (object: ObjectKind): boolean =>
    removedApis.some(({ apiVersion, kind }) => apiVersion === object.apiVersion && kind === object.kind);

  async function problemsOf(final: FluxObject): Promise<Problem[]> {
    const id = idOf(final);
    const live = model.live.get(id);
    const { changes, doubt } = verdicts.get(id) ?? {};
    const isChangedReader =
      (changes ?? doubt) && variableSourcesOf(final).some((ref) => variableIds.includes(idOf(ref)));
    const works = live !== undefined && currentReady(live).ready !== false && !final.spec?.suspend;
    const mustBeStrict = works && becomesStrict && substitutes(final);
    const usesRemovedApi = works && inventoryEntries(live).some(isRemoved);
    const stopsSubstituting = id === idOf(model.own.install.root) && substitutes(live) && !substitutes(final);
    if (model.dropped.has(id) || !(isChangedReader || mustBeStrict || usesRemovedApi || stopsSubstituting)) return [];

    const [after, before] = await Promise.all([
      checker.readAndBuild(model.finalSettings(final)),
      live && ((isChangedReader && !mustBeStrict) || stopsSubstituting)
        ? checker.readAndBuild(model.presentSettings(live))
        : undefined,
    ]);
    if (!after) return [];
    const where = (...texts: string[]): string => filesWith(texts, after);
    const unsetBefore = unsetIn(before).map(({ name }) => name);
    const unset = (isChangedReader || mustBeStrict ? unsetIn(after) : []).filter(
      ({ name, object }) => !unsetBefore.includes(name) && !skippedIds.includes(idOf(object)),
    );
    const { objects = [], variables: substituted = {} } = (isChangedReader && after.substitution) || {};
    const ours = Object.keys(variables).filter((name) => substituted[name] === variables[name]);

    return [
      problem(
        unset.map(({ name, object }) => `${name} in ${idOf(object)}${where(`\${${name}`)}`),
        {
          code: "unset-variable",
          cause: `after this change, ${id} would ${mustBeStrict ? "fail on" : "blank or fail on"} variables that are not set`,
          remedy: SET_VARIABLE,
        },
      ),
      problem(
        (stopsSubstituting ? (after.objects ?? []) : []).flatMap((object) =>
          usedVariables(object, before?.substitution?.variables ?? {}).map(
            (name) => `${name} in ${idOf(object)}${where(`\${${name}`)}`,
          ),
        ),
        {
          code: "unset-variable",
          cause: `after this change, ${id} would substitute nothing, and would apply the names of these variables as text`,
          remedy: "Keep variables, or first write the values in those files.",
        },
      ),
      problem(
        objects.flatMap((object) =>
          changedFields(object, substituted, ours).map(({ field, names, spelling }) => {
            const place = `${names.join(", ")} in ${idOf(object)} ${field}${where(...names.map((name) => `\${${name}`))}`;
            return spelling === undefined ? place : `${place}: write ${spelling}`;
          }),
        ),
        {
          code: "changed-variable",
          cause: `${id} would parse variables as YAML, and they would not arrive as they were given`,
          remedy: "Write the field in Git as shown. In a Secret, you can also pass the value in base64 and use data.",
        },
      ),
      problem(
        (after.objects ?? [])
          .filter(isRemoved)
          .map((one) => `${idOf(one)} at ${one.apiVersion}${where(one.apiVersion)}`),
        {
          code: "removed-api",
          cause: `${id} applies API versions that the new Flux release has removed`,
          remedy: "Run `flux migrate -f .` in the repository, commit the result, and run `pulumi up` again.",
        },
      ),
    ].flat();
  }

  const remaining = [...model.final.values()].filter((object) => !model.dropped.has(idOf(object)));
  return [
    ...(await Promise.all(model.kustomizations.map(problemsOf))).flat(),
    ...problem(remaining.filter((object) => revokedSource && fetchesFrom(object, revokedSource)).map(idOf), {
      code: "source-in-use",
      cause: "these would still name the GitRepository, whose deploy key this run revokes, and would stop updating",
      remedy: "In the artifact, point each at the OCIRepository, or at a GitRepository with its own credentials.",
    }),
  ];
}

function substitutes(kustomization: FluxObject | undefined): boolean {
  return "postBuild" in (kustomization?.spec ?? {});
}

/** A HelmRelease has its `sourceRef` under `chart`. */
function fetchesFrom({ metadata, spec }: FluxObject, source: ObjectRef): boolean {
  return valuesUnder(spec, /^sourceRef$/)
    .filter(isObject)
    .some(
      ({ kind, name, namespace = metadata.namespace }) =>
        kind === source.kind && name === source.name && namespace === source.namespace,
    );
}

function unsetIn(build: Build | undefined): { name: string; object: Manifest }[] {
  const { objects = [], variables = {}, unknownVariables } = build?.substitution ?? {};
  if (unknownVariables) return [];
  return objects.flatMap((object) => unsetVariables(object, variables).map((name) => ({ name, object })));
}

function filesWith(texts: readonly string[], { files = {} }: Build): string {
  const paths = Object.keys(files)
    .filter((path) => texts.some((text) => files[path]?.includes(text)))
    .slice(0, 3);
  return paths.length > 0 ? ` (${paths.join(", ")})` : "";
}

function problem(lines: readonly string[], rest: Omit<Problem, "evidence">): Problem[] {
  return lines.length > 0 ? [{ ...rest, evidence: atMost(MAX_LINES, lines) }] : [];
}
