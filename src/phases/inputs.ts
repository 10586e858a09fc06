import type { Config } from "../args/config";
import type { Kustomize } from "../flux/build/generate";
import type { KubeClient } from "../kube/client";
import type { Step } from "../lib/step";
import type { Desired } from "../plan/inputs";
import type { Plan } from "../plan/plan";
import type { Source, SyncKey } from "../sources/source";

/** What the four phases of an update work with. */
export interface Phase {
  readonly config: Config;
  readonly desired: Desired;
  readonly plan: Plan;
  readonly cluster: KubeClient;
  readonly step: Step;
  readonly openSource: (step: Step) => Source;
  readonly kustomize: Kustomize;
  /** The cluster's SSH key, for error messages. */
  readonly syncKey?: SyncKey;
}
