import type { CrdVersions } from "../flux/model/crd-versions";
import { stateConfigMapRef } from "../flux/model/stored";
import type { VariablesObject } from "../flux/model/variables";
import { openCluster } from "../flux/operations/open-cluster";
import { type ClusterState, type ClusterStateRequest, readCluster } from "../flux/operations/read-cluster";
import { readVariables } from "../flux/operations/read-kustomizations";
import type { KubeClient } from "../kube/client";
import type { ObjectRef } from "../kube/object";
import { isAccessProblem, missingRights } from "../kube/rights";
import type { ErrorCode } from "../lib/error-codes";
import { describe, Failure, type Problem } from "../lib/failure";
import { retry } from "../lib/retry";
import { hasUnknown } from "../lib/unknown";
import { liveObject, type ReadResult } from "../plan/inputs";
import type { SourceResources } from "../sources/resources";
import type { SourceState, SourceStateRequest } from "../sources/source";
import { FORGET_COMMAND, isToldToForget } from "../teardown/forget-unreachable";
import type { ComponentContext } from "./context";
import type { Pin } from "./pin-context";
import { PREVIEW_ATTEMPTS, read } from "./steps/read";

/** Errors that a preview reports as warnings, because they only mean that this machine cannot read right now. */
const TOLERATED_IN_PREVIEW: readonly ErrorCode[] = [
  ...(["api-unreachable", "api-certificate", "unauthorized", "missing-rights", "credentials-failed"] as const),
  ...(["bad-kubeconfig", "git-unreachable", "dns", "server-busy", "key-rejected", "credentials-rejected"] as const),
  ...(["repository-not-found", "git-failed", "github-app", "registry-unreachable", "missing-artifact"] as const),
  ...(["missing-tag", "entry-input-missing", "chart-unavailable", "token-rights", "forge-unreachable"] as const),
];

const REJECTIONS: readonly ErrorCode[] = ["key-rejected", "credentials-rejected", "repository-not-found"];

const CLUSTER_MAY_BE_GONE: readonly ErrorCode[] = [
  "api-unreachable",
  "api-certificate",
  "bad-kubeconfig",
  "credentials-failed",
];

/** An update fails without the cluster or the source. A preview warns and goes on. */
export function warnOrFail(context: ComponentContext, unread: string, problem: Problem | undefined): void {
  if (!problem) return;
  if (!isToleratedInPreview(context, problem)) throw context.error(problem);
  context.log("warn", `Drift was not checked in ${unread}.\n${describe(problem)}`);
}

export function isToleratedInPreview(context: ComponentContext, problem: Problem): boolean {
  return context.preview && !context.config.requireDriftCheck && TOLERATED_IN_PREVIEW.includes(problem.code);
}

export async function readLiveObjects(
  context: ComponentContext,
  refs: readonly ObjectRef[],
  { pin, crdVersions }: { pin?: Promise<Pin>; crdVersions?: CrdVersions } = {},
): Promise<ReadResult<ClusterState>> {
  const { config, preview } = context;
  const { cluster, install, components } = config;
  const attempts = preview || isToldToForget(context.environment.variables) ? PREVIEW_ATTEMPTS : undefined;
  const request = { install, refs, components, crdVersions, checkRights: !preview };
  const readWith = (readState: typeof readCluster): Promise<ReadResult<ClusterState>> =>
    read(context, "cluster", [cluster, request], (step) => {
      const client = openCluster(cluster, step);
      return retry("the cluster", step, () => readState(client, request), { attempts });
    });
  let result = await readWith(readCluster);
  const isRefused = isAccessProblem(result.problem) || (result.state?.denied.length ?? 0) > 0;
  if (isRefused && !preview && (await pin)?.isFirstUse) result = await readWith(readOnceAllowed);
  const mayBeDestroy = !preview && !(await pin)?.isFirstUse;
  warnOrFail(
    context,
    "the cluster",
    result.problem && mayBeDestroy ? withWayToDestroy(result.problem) : result.problem,
  );
  const evidence = result.state?.unreadable ?? [];
  if (evidence.length > 0) {
    const remedy = "Let the kubeconfig's user get and list them.";
    warnOrFail(context, "some objects", { code: "missing-rights", cause: "these may not be read", evidence, remedy });
  }
  return result;
}

/** Retries a refused login or a denied right until the timeout, because a new cloud role takes minutes to propagate. */
async function readOnceAllowed(cluster: KubeClient, request: ClusterStateRequest): Promise<ClusterState> {
  try {
    const state = await readCluster(cluster, request);
    if (state.denied.length > 0) throw new Failure(missingRights(state.server, state.denied));
    return state;
  } catch (error) {
    if (!(error instanceof Failure) || !isAccessProblem(error.problem)) throw error;
    const cause = `${error.problem.cause}, and a new role can take minutes to propagate`;
    throw new Failure({ ...error.problem, cause, retryForSeconds: Infinity });
  }
}

/** Pulumi does not tell a program that it runs for a destroy, so the program has to fail as it would in an update. */
function withWayToDestroy(problem: Problem): Problem {
  if (!CLUSTER_MAY_BE_GONE.includes(problem.code)) return problem;
  const advice = `If this is a destroy and the cluster is gone for good, run \`${FORGET_COMMAND} --run-program=false\`.`;
  return { ...problem, remedy: `${problem.remedy} ${advice}` };
}

/** Gives `undefined` when a preview cannot read them. */
export async function readLiveVariables(
  context: ComponentContext,
  refs: readonly ObjectRef[],
): Promise<VariablesObject[] | undefined> {
  if (refs.length === 0) return [];
  const attempts = context.preview ? PREVIEW_ATTEMPTS : undefined;
  const { cluster } = context.config;
  const result = await read(context, "variables", [cluster, refs], (step) => {
    const client = openCluster(cluster, step);
    return retry("the cluster", step, () => Promise.all(refs.map((ref) => readVariables(client, ref))), { attempts });
  });
  warnOrFail(context, "the objects that use postBuild variables", result.problem);
  return result.state;
}

export async function readSource(
  context: ComponentContext,
  source: SourceResources,
  request: SourceStateRequest,
  cluster?: Promise<ReadResult<ClusterState>>,
): Promise<ReadResult<SourceState>> {
  const result = await source.read(request);
  // A rejection is an answer. Only before the first bootstrap may the update itself be about to grant the access.
  if (result.problem && REJECTIONS.includes(result.problem.code)) {
    const { state } = (await cluster) ?? {};
    if (state && liveObject(state, stateConfigMapRef(context.config.namespace))) throw context.error(result.problem);
  }
  const { name, consequence } = source.unread;
  warnOrFail(context, `${name}, and ${consequence}`, result.problem);
  if (!result.state && !result.problem) {
    context.log(
      hasUnknown(source.url) ? "info" : "warn",
      `This preview did not read ${name}, because a host key, a credential or another argument is not known before the update. ` +
        `The update may refuse what it finds there, and ${consequence}.`,
    );
  }
  return result;
}
