import { buildsFrom, type InstallRef } from "../flux/model/install-ref";
import type { FluxObject } from "../flux/model/kinds";
import { samePath } from "../flux/model/paths";
import { laterRevisionFailure } from "../flux/model/status";
import { resumeRoot, resumeSelfManagement, suspendedByUs } from "../flux/operations/self-management";
import type { ManagedFiles } from "../flux/render/managed-files";
import { Guard, type RemovedLater } from "../guard/gate/guard";
import { removedByLaterCommits } from "../guard/gate/later-commits";
import { KINDS } from "../kube/live";
import type { ObjectRef } from "../kube/object";
import { Failure, withFallback } from "../lib/failure";
import { retry } from "../lib/retry";
import type { Step } from "../lib/step";
import type { Source } from "../sources/source";
import { Readers } from "../variables/readers";
import { Children } from "./children";
import { locate } from "./diagnosis/locate";
import { readCurrentReplicaSets } from "./diagnosis/pods";
import { recentRestarts, type Symptom, symptom } from "./diagnosis/symptoms";
import type { Gate } from "./gate";
import { missingHealthChecks } from "./health-checks";
import { Reconciliation, type RevisionCheck } from "./reconciliation";

interface SyncInput {
  readonly install: InstallRef;
  /** What Flux has to apply. It is empty when this machine cannot read the source. */
  readonly expected: string;
  readonly path: string;
  readonly managedFiles: ManagedFiles;
  readonly waitFor: readonly ObjectRef[];
  /** The ConfigMap and the Secret of `variables`. */
  readonly variables: readonly ObjectRef[];
}

/**
 * Has Flux reconcile until it has applied our commit or a later revision, and every controller and every object
 * in `waitFor` is ready, and new variables are live. It then lifts the guard. On the way it resumes self-management, because only the gate
 * sees when that is safe.
 */
export async function waitForSync(
  gate: Gate,
  openSource: (step: Step) => Source,
  input: SyncInput,
  context: Step,
): Promise<string> {
  const { expected } = input;
  const { cluster } = gate;
  const upstream = openSource(context);
  const source = new Reconciliation(cluster, input.install.source, "source");
  const root = new Reconciliation(cluster, input.install.root, "root");
  const children = new Children(cluster, input.install.source, input.waitFor);
  const readers = new Readers(cluster, input.install, input.variables);

  const removedLater: RemovedLater = (denials) => removedByLaterCommits(upstream, input, expected, denials);
  const guard = await retry("the cluster", context, () => Guard.find(cluster, input.install, context, removedLater));
  context.addSecrets(() => guard?.formerSecrets ?? []);

  const knownRevisions = new Map<string, boolean>();
  const isUpToDate = async (revision: string): Promise<boolean> => {
    // This machine cannot read the source, so what Flux has just fetched is all that we know.
    if (expected === "") return revision === source.live?.status?.artifact?.revision;
    const upToDate =
      knownRevisions.get(revision) ?? (await upstream.isAtOrAfter(revision, expected, input.managedFiles));
    knownRevisions.set(revision, upToDate);
    return upToDate;
  };
  const outdated = async (verb: string, revision = "nothing"): Promise<string | undefined> =>
    (await isUpToDate(revision))
      ? undefined
      : `has ${verb} ${revision}, which is not ${expected || "the source's"} or a later revision`;
  const checkFetched: RevisionCheck = (live) => outdated("fetched", live.status?.artifact?.revision);
  const checkApplied: RevisionCheck = (live) => outdated("applied", live.status?.lastAppliedRevision);

  const check = async (): Promise<string> => {
    const [controllers] = await Promise.all([gate.readControllers(), source.refresh(), root.refresh()]);
    const failOn = async (symptoms: readonly Symptom[], component?: string): Promise<void> => {
      if (symptoms.length > 0) throw await gate.explain([...symptoms, ...controllers.symptoms], controllers, component);
    };
    const reconcileRootAgain = async (reason: string): Promise<void> => {
      root.invalidate();
      if (root.live) await failOn([symptom("root", root.live, reason)]);
    };

    await failOn(mismatches(upstream, source.live, root.live, input));
    await failOn(await source.symptoms(checkFetched), "source-controller");
    if (root.live && suspendedByUs(root.live)) {
      await resumeRoot(cluster, root.live);
      await reconcileRootAgain("is resumed at its new path");
    }
    // The root may be waiting for a child to take an object over.
    if (guard?.hasDenied(root.live)) await failOn(await guard.symptoms({ rootHasApplied: false }));

    const revision = root.live?.status?.lastAppliedRevision ?? "";
    // Once our commit is applied, a failure on somebody's later commit is only a warning. New variables may be the
    // cause of that failure, though, and are not live until the root applies again.
    const warning = root.statusIsCurrent && root.live ? laterRevisionFailure(root.live) : undefined;
    const onlyWarn = warning !== undefined && (await isUpToDate(revision)) && !(await readers.includeRoot(root.live));
    if (!onlyWarn) {
      const unhealthy = await missingHealthChecks(cluster, root.live);
      await failOn([...unhealthy, ...(await root.symptoms(checkApplied))], "kustomize-controller");
    }
    if (await resumeSelfManagement(cluster, [source.live, root.live, ...controllers.deployments])) {
      await reconcileRootAgain(
        "has not yet reapplied Flux's own objects, which this run had excluded from its reconciliation",
      );
    }
    // What Flux has just applied may have changed the controllers again.
    await failOn((await gate.readControllers()).symptoms);
    // All three request reconciles, so none waits for another to pass.
    const untried = (await guard?.symptoms({ rootHasApplied: true })) ?? [];
    const unready = await children.symptoms(checkApplied);
    const { symptoms, warnings } = await readers.check();
    await failOn(untried);
    await failOn(unready);
    await failOn(symptoms);
    const replicaSets = await readCurrentReplicaSets(cluster, input.install.namespace, controllers.deployments);
    await failOn(recentRestarts(replicaSets.flatMap(({ pods }) => pods)));
    await readers.finish();
    await guard?.lift();
    if (guard) context.log("info", "Flux has tried the change and deleted nothing without consent. Lifted the guard.");
    for (const text of [...(onlyWarn ? [warning] : []), ...warnings, ...(guard?.warnings ?? [])])
      context.log("warn", text);
    return revision;
  };

  try {
    return await gate.wait("Flux to sync", [input.install.source, input.install.root, KINDS.deployment], check);
  } catch (error) {
    const { suspect, problem } = gate.lastDiagnosis ?? {};
    if (!(error instanceof Failure) || !suspect || problem?.code !== error.problem.code) throw error;
    const files = openSource({ ...context, deadline: Date.now() + 10_000 }).withFiles((tree) =>
      locate(tree, input.path, suspect, source.live?.spec ?? {}),
    );
    const evidence = [...(await withFallback(files, [])), ...(error.problem.evidence ?? [])];
    throw new Failure({ ...error.problem, evidence });
  }
}

/** Ready proves nothing while the source or the root points somewhere else than we applied. */
function mismatches(
  upstream: Source,
  source: FluxObject | undefined,
  root: FluxObject | undefined,
  { path, install }: SyncInput,
): Symptom[] {
  const symptoms = source
    ? upstream.mismatches(source).map((found) => symptom("object", source, `now has ${found}`))
    : [];
  if (root && !samePath(root.spec?.path, path))
    symptoms.push(symptom("object", root, `now has the path ${root.spec?.path ?? ""}`));
  if (root && !buildsFrom(root, install.source)) symptoms.push(symptom("object", root, "now has another source"));
  return symptoms;
}
