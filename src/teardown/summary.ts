import type { Progress } from "../drain/progress";
import { PART_OF_FLUX } from "../flux/model/metadata";
import type { KubeClient } from "../kube/client";
import { KINDS } from "../kube/live";

interface Left {
  readonly keepsCrds: boolean;
  readonly keepsNamespace: boolean;
}

interface Outcome extends Left {
  readonly namespace: string;
  readonly drained?: Progress;
  /** Unset when the source is not Git. */
  readonly keepsGitFiles?: boolean;
}

export async function readWhatIsLeft(cluster: KubeClient, name: string): Promise<Left> {
  const [crds, namespace] = await Promise.all([
    cluster.list(KINDS.crd, { labelSelector: PART_OF_FLUX, metadataOnly: true }),
    cluster.get({ ...KINDS.namespace, name }),
  ]);
  return {
    keepsCrds: crds.length > 0,
    keepsNamespace: namespace !== undefined && !namespace.metadata.deletionTimestamp,
  };
}

/** The last lines of a destroy: what went, and what stayed. */
export function summarize({ namespace, drained, keepsCrds, keepsNamespace, keepsGitFiles }: Outcome): string[] {
  const parts: [name: string, isKept: boolean | undefined][] = [
    ["Flux's controllers", false],
    ["Flux's CRDs", keepsCrds],
    [`namespace ${namespace}`, keepsNamespace],
    ["Flux's files in Git", keepsGitFiles],
    ["everything that Flux deployed", drained ? undefined : true],
  ];
  const those = (kept: boolean): string[] => parts.flatMap(([name, isKept]) => (isKept === kept ? name : []));
  const counts = Object.entries(drained?.counts ?? {}).map(([kind, count]) => `${count} ${kind}`);
  const alsoKept = drained?.kept?.length ? ["the objects named above"] : [];
  return [
    ...(drained ? [`Drained: ${counts.join(", ") || "nothing"}`] : []),
    ...(drained?.kept ?? []).map((line) => `Kept ${line}`),
    `Removed: ${those(false).join(", ")}. Kept: ${[...those(true), ...alsoKept].join(", ") || "nothing"}.`,
  ];
}

/** The last line of a destroy that has forgotten the cluster. */
export function summarizeForgotten({ drain, deleteGitFiles }: Record<"drain" | "deleteGitFiles", boolean>): string[] {
  const sentences = [
    "Forgot the cluster, which does not answer.",
    drain &&
      "Nothing was drained: its load balancers, its volumes and whatever else its controllers made may be left in the cloud.",
    deleteGitFiles && "Flux's files stay in Git.",
  ];
  return [sentences.filter(Boolean).join(" ")];
}

export function summarizeUndoneTakeover(formerOwner: string | undefined): string[] {
  const next =
    formerOwner === undefined
      ? "If an update has changed Flux or its Secret, bootstrap it again as you did before."
      : `It belongs to the stack ${formerOwner} again. Run \`pulumi up\` there to undo any change.`;
  return [`Leaving Flux as it is: no update that was to take it over has succeeded. ${next}`];
}
