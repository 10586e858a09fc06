import { posix } from "node:path";
import { sha256 } from "../../lib/digest";
import type { FluxObject } from "./kinds";

/** An uninstall leaves an object that has this annotation. */
export const RESOURCE_POLICY = "helm.sh/resource-policy";

/** The fields of a HelmRelease's `spec` that say which Helm release it stands for. */
export interface ReleaseTarget {
  readonly releaseName?: string;
  readonly targetNamespace?: string;
  readonly storageNamespace?: string;
  readonly chart?: { readonly spec?: { readonly chart?: string } };
  readonly upgrade?: { readonly chartNameChangeStrategy?: string };
}

/** The name of the Helm release that helm-controller makes for the HelmRelease `name`. */
export function releaseNameOf(name: string, spec: Pick<ReleaseTarget, "releaseName" | "targetNamespace"> = {}): string {
  const full = spec.releaseName ?? [spec.targetNamespace, name].filter(Boolean).join("-");
  return full.length > 53 ? `${full.slice(0, 40)}-${sha256(full).slice(0, 12)}` : full;
}

/** The field whose change from `live` to `spec` makes helm-controller uninstall the release, if there is one. */
export function uninstallingField(live: FluxObject, spec: ReleaseTarget): string | undefined {
  const [release] = live.status?.history ?? [];
  if (!release) return undefined;
  const { name, namespace } = live.metadata;
  const targetOf = (target: ReleaseTarget): Record<string, unknown> => ({
    targetNamespace: target.targetNamespace ?? namespace,
    storageNamespace: target.storageNamespace ?? namespace,
    releaseName: releaseNameOf(name, target),
  });
  const liveSpec = live.spec as ReleaseTarget;
  const [before, after] = [targetOf(liveSpec), targetOf(spec)];
  const field = Object.keys(before).find((key) => before[key] !== after[key]);
  if (field !== undefined || spec.upgrade?.chartNameChangeStrategy === "InPlaceUpdate") return field;

  // A chart in Git is named by its folder.
  const chart = spec.chart?.spec?.chart;
  const isSame = chart === undefined || chart === liveSpec.chart?.spec?.chart;
  return isSame || posix.basename(chart) === release.chartName ? undefined : "chart";
}
