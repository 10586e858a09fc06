import { isHelmRelease, isKustomization } from "../flux/model/kinds";
import { idOf, type Manifest, type ObjectRef, refOf } from "../kube/object";
import { stringsIn, valueAt } from "../lib/json";
import { type Declared, distinctDeclarations } from "./declared";
import { WORKLOAD_KINDS } from "./workloads";

const NETWORK_PLUGIN = /cilium|calico|tigera|flannel|antrea|kube-ovn|kube-router|canal|weave-net|\bcni\b/;
const CLOUD_CONTROLLER = /cloud-controller|cloud-provider|\b(ccm|cpi)\b/;
const DNS = /coredns/;

/** What a new cluster may need before Flux, going by the names of the objects and of their charts. */
export function likelyEntries(declared: Declared): ObjectRef[] {
  const installs = (object: Manifest): boolean =>
    isHelmRelease(object) ||
    (isKustomization(object) &&
      (declared.builds.get(idOf(object))?.objects ?? []).some(({ kind }) => WORKLOAD_KINDS.includes(kind)));
  const namesOf = (object: Manifest): string[] => [
    object.metadata.name,
    ...stringsIn(valueAt(object, ["spec", "chart", "spec", "chart"]) ?? valueAt(object, ["spec", "chartRef", "name"])),
  ];
  const candidates = distinctDeclarations(declared)
    .map(({ manifest }) => manifest)
    .filter(installs);
  const likely = [NETWORK_PLUGIN, CLOUD_CONTROLLER, DNS].flatMap((pattern) =>
    candidates.filter((object) => namesOf(object).some((name) => pattern.test(name))),
  );
  return [...new Set(likely)].map(refOf);
}
