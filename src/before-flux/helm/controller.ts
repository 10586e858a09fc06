import { KINDS } from "../../kube/live";
import type { Manifest } from "../../kube/object";
import { objectsAt, stringsIn } from "../../lib/json";
import { compareVersions } from "../../lib/version";

/** The ways in which helm-controllers render one chart differently. */
export interface HelmController {
  /** Whether it puts an OCIRepository's digest into the chart's version. */
  readonly tracksDigests: boolean;
  /** From 4.2, Helm drops each default of a chart that is null, so that `hasKey` misses it. The provider has Helm 3. */
  readonly dropsNullDefaults: boolean;
}

const FIRST_WITH_HELM_4_2 = "1.5.5";

export function helmControllerIn(fluxObjects: readonly Manifest[]): HelmController {
  const deployment = fluxObjects.find(
    ({ kind, metadata }) => kind === KINDS.deployment.kind && metadata.name === "helm-controller",
  );
  const [{ image, args } = {}] = objectsAt(deployment, "spec", "template", "spec", "containers");
  const version = /:v(\d+\.\d+\.\d+)/.exec(stringsIn(image).join())?.[1] ?? FIRST_WITH_HELM_4_2;
  return {
    tracksDigests: !stringsIn(args).join().includes("DisableChartDigestTracking=true"),
    dropsNullDefaults: compareVersions(version, FIRST_WITH_HELM_4_2) >= 0,
  };
}
