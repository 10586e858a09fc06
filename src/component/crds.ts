import * as pulumi from "@pulumi/pulumi";
import { VERSION } from "../flux/model/metadata";
import type { Crd } from "../kube/live";
import { digest } from "../lib/digest";
import { orUnknown } from "../lib/unknown";
import type { PlannedObject } from "../plan/objects";
import type { ComponentContext } from "./context";
import { toInput } from "./interop/values";
import { CHILD, CRD_TYPE } from "./names";

/** Shows a CRD in a preview without its schema, which would be most of every diff and state. The prepare phase applies it. */
class CustomResourceDefinition extends pulumi.ComponentResource {
  constructor(name: string, inputs: pulumi.Inputs, opts: pulumi.ComponentResourceOptions) {
    super(CRD_TYPE, name, inputs, opts);
  }
}

export function registerCrd(context: ComponentContext, { manifest, patchesUnknown }: PlannedObject): pulumi.Resource {
  const versions = ((manifest as Crd).spec?.versions ?? []).map(
    ({ name, storage }) => name + (storage ? " (storage)" : ""),
  );
  // Every release has another version label, which says nothing about the CRD.
  const metadata = { ...manifest.metadata, labels: { ...manifest.metadata.labels, [VERSION]: undefined } };
  const inputs = {
    versions: versions.join(", "),
    digest: orUnknown(patchesUnknown ? undefined : digest({ ...manifest, metadata })),
  };
  return new CustomResourceDefinition(
    context.childName(CHILD.object(manifest)),
    toInput(inputs),
    context.childOptions(),
  );
}
