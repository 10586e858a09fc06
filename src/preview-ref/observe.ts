import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import type { ComponentContext } from "../component/context";
import { PREVIEW_ATTEMPTS, read } from "../component/steps/read";
import type { Kustomize } from "../flux/build/generate";
import { prunesIgnored } from "../flux/model/metadata";
import { describeReference } from "../flux/model/reference";
import { openCluster } from "../flux/operations/open-cluster";
import type { ClusterState } from "../flux/operations/read-cluster";
import { readDeletions, readUninstall } from "../flux/operations/read-deletions";
import { readKustomizations, readVariables } from "../flux/operations/read-kustomizations";
import type { KubeClient } from "../kube/client";
import { idOf, type Manifest, type ObjectRef } from "../kube/object";
import { batched } from "../lib/batch";
import { messageOf, type Problem } from "../lib/failure";
import { retry } from "../lib/retry";
import type { Step } from "../lib/step";
import { showUnknowns } from "../lib/unknown";
import type { Observed } from "../plan/inputs";
import { parentsIn } from "../prune/proof";
import type { SourceResources } from "../sources/resources";
import type { Source } from "../sources/source";
import { renderVariables } from "../variables/render";
import { checkConsent } from "./consent";
import { predict } from "./predict";
import { asMarkdown, asText, type Hide, inert, type Report } from "./report";

interface Tools {
  readonly source: SourceResources;
  readonly kustomize: Kustomize;
  /** The objects of the Flux release, among them its CRDs. */
  readonly crds: readonly Manifest[];
}

interface Checked extends Report {
  readonly hide?: Hide;
}

/** Shows what Flux would do if `previewRef` were merged. Returns the problems on which the preview has to fail. */
export async function previewMerge(context: ComponentContext, tools: Tools, observed: Observed): Promise<Problem[]> {
  const { previewRef, previewReportFile, secretValues } = context.config;
  if (!context.preview || !previewRef) return [];
  const report = await check(context, previewRef, tools, observed);
  const hide: Hide = (text) => context.redact(showUnknowns(report.hide?.(text) ?? text), [...secretValues]);
  context.log("info", asText(report, hide));
  if (previewReportFile) writeReport(context, previewReportFile, asMarkdown(report, context.fullName, hide));
  const shown = (text: string): string => inert(hide(text));
  return report.problems.map((problem) => ({
    ...problem,
    cause: shown(problem.cause),
    evidence: problem.evidence?.map(shown),
  }));
}

/** Unlike the rest of a preview, this fails when it cannot read. A request would otherwise pass unseen. */
async function check(
  context: ComponentContext,
  ref: string,
  { source, ...tools }: Tools,
  { cluster, source: branch }: Observed,
): Promise<Checked> {
  const { config } = context;
  const none = { subject: `Merging ${ref}`, effects: [], consent: [], problems: [] };
  if (config.source.ref)
    return { ...none, subject: `${none.subject}, while Flux follows the ${describeReference(config.source.ref)}` };
  const live = cluster.state;
  const isInstalled = live?.objects[idOf(config.install.root)] !== undefined;
  if (live && !isInstalled && !live.unreadable.includes(idOf(config.install.root)))
    return { ...none, subject: `${none.subject}, before Flux is bootstrapped` };
  const { isKnown, open } = await source.credentials;
  if (!live || !branch.state || !isKnown)
    return { ...none, problems: [cluster.problem ?? branch.problem ?? NOT_KNOWN] };

  const { state, problem } = await read(context, "merge", [], (step) =>
    checkMerge(context, ref, { ...tools, source: open(step), live }, step),
  );
  return state ?? { ...none, problems: problem ? [problem] : [] };
}

const NOT_KNOWN: Problem = {
  code: "unchecked-request",
  cause: "this preview does not know the cluster, the repository or a key, and so cannot check previewRef",
  remedy: "Run `pulumi up` for the changes of the program first, or preview the program that the stack has now.",
};

function checkMerge(
  { config }: ComponentContext,
  ref: string,
  { source, live, ...tools }: Omit<Tools, "source"> & { source: Source; live: ClusterState },
  step: Step,
): Promise<Checked | undefined> {
  const options = { attempts: PREVIEW_ATTEMPTS };
  const client = openCluster(config.cluster, step);
  const fromCluster = <T>(work: (cluster: KubeClient) => Promise<T>): Promise<T> =>
    retry("the cluster", step.next(), () => work(client), options);
  const pruning = { prunesIgnored: prunesIgnored(live.controllers) };

  const checking = source.withMerge?.(
    ref,
    async ({ tip, head, messages }, open): Promise<Checked> => {
      const objects = await fromCluster(readKustomizations);
      const { effects, masks } = await predict({
        install: config.install,
        objects,
        ownVariables: renderVariables(config),
        tip,
        open,
        ...tools,
        readVariables: (variables) => fromCluster((cluster) => readVariables(cluster, variables)),
        readDeletion: batched((refs: ObjectRef[]) => fromCluster((cluster) => readDeletions(cluster, refs, pruning))),
        readUninstall: (release) => fromCluster((cluster) => readUninstall(cluster, release)),
      });
      const hide: Hide = (text) => masks.redact(text);
      const { consent, problems } = checkConsent(effects, { ...config, messages }, parentsIn(objects), hide);
      return {
        subject: `Merging ${ref} (${head.slice(0, 12)}) into the tip (${tip.slice(0, 12)})`,
        effects: effects.filter((effect) =>
          Object.values(effect).some((list) => Array.isArray(list) && list.length > 0),
        ),
        consent,
        problems: [...problems, ...effects.flatMap((effect) => effect.problems)],
        hide,
      };
    },
    options,
  );
  return checking ?? Promise.resolve(undefined);
}

function writeReport(context: ComponentContext, file: string, markdown: string): void {
  try {
    writeFileSync(resolve(context.environment.cwd, file), markdown);
  } catch (error) {
    const remedy = "Name a file in a folder that exists and may be written.";
    throw context.error({
      code: "unchecked-request",
      cause: "previewReportFile cannot be written",
      evidence: [messageOf(error)],
      remedy,
    });
  }
}
