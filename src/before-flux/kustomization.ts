import { isHelmRelease, isKustomization } from "../flux/model/kinds";
import { hasPolicy, RECONCILE, SSA } from "../flux/model/metadata";
import { groupOf, idOf, type Manifest, refOf, withMetadata } from "../kube/object";
import { objectsAt } from "../lib/json";
import { asArgument, entryFailure, type EntryObject, invalidEntry } from "./entry";
import type { Inputs } from "./inputs";

/** The objects that a Kustomization applies. Flux's own kinds are left to Flux, since nothing would reconcile them. */
export function kustomizationObjects(definition: Manifest, inputs: Inputs): EntryObject[] {
  const { entry } = inputs;
  const build = inputs.origins.declared.builds.get(idOf(entry));
  if (!build) throw invalidEntry(entry, "names a source or a path that does not exist");
  const [unreadable] = build.inputs?.unreadable ?? [];
  if (unreadable) {
    const remedy = "Copy those manifests into the source that the component syncs from, and point it at them.";
    throw entryFailure(entry, "entry-unreadable", `cannot be read from here: ${unreadable.reason}`, remedy);
  }
  if (!build.objects) throw invalidEntry(entry, "does not build", [build.error]);

  const applied = build.objects.filter(
    (object) =>
      !groupOf(object.apiVersion).endsWith(".fluxcd.io") &&
      !hasPolicy(object, RECONCILE, "disabled") &&
      !hasPolicy(object, SSA, "ignore"),
  );
  const children = build.objects.filter((object) => isKustomization(object) || isHelmRelease(object));
  if (applied.length === 0 && children.length > 0) {
    const evidence = children.slice(0, 10).map((child) => `It applies ${asArgument(refOf(child))}`);
    const fault = "applies only objects that need a running Flux";
    throw entryFailure(entry, "entry-invalid", fault, "Name the one that Flux cannot start without.", evidence);
  }
  const [common] = objectsAt(definition, "spec", "commonMetadata");
  return applied.map((manifest) => ({
    manifest: withMetadata(inputs.known({ manifest, by: idOf(entry) }), common),
    manager: "kustomize-controller",
  }));
}
