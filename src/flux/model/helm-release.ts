import { posix } from "node:path";
import type { FluxObject } from "./kinds";

/** The fields of a HelmRelease's `spec` that say which Helm release it stands for. */
export interface ReleaseTarget {
  readonly releaseName?: string;
  readonly targetNamespace?: string;
  readonly storageNamespace?: string;
  readonly chart?: { readonly spec?: { readonly chart?: string } };
  readonly upgrade?: { readonly chartNameChangeStrategy?: string };
}

/** The field whose change from `live` to `spec` makes helm-controller uninstall the release, if there is one. */
export function uninstallingField(live: FluxObject, spec: ReleaseTarget): string | undefined {
  const [release] = live.status?.history ?? [];
  if (!release) return undefined;
  const { name, namespace } = live.metadata;
  const targetOf = ({ releaseName, targetNamespace, storageNamespace }: ReleaseTarget): Record<string, unknown> => ({
    targetNamespace: targetNamespace ?? namespace,
    storageNamespace: storageNamespace ?? namespace,
    releaseName: releaseName ?? (targetNamespace ? `${targetNamespace}-${name}` : name),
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
