// Importing "@pulumi/kubernetes" itself would slow every run, because it loads a module for each API group.
import { Provider } from "@pulumi/kubernetes/provider";
import * as pulumi from "@pulumi/pulumi";
import { withCopyMark } from "../kube/provider-copies";
import { hasUnknown, whenKnown } from "../lib/unknown";
import type { ComponentContext } from "./context";
import { toInput } from "./interop/values";
import { CHILD } from "./names";

/** The component's own provider: the steps must reach the same cluster, and repair depends on these settings. */
export function registerProvider(context: ComponentContext): Provider {
  // If the input were left out, the SDK would fill it from $KUBECONFIG, which differs between machines.
  const { kubeconfig = "", context: kubeContext } = context.config.cluster;
  const { destroy, secretValues } = context.config;
  const isContents = kubeconfig.startsWith("{") || hasUnknown(kubeconfig);
  return new Provider(
    context.childName(CHILD.provider),
    {
      kubeconfig: isContents
        ? pulumi.secret(toInput(whenKnown(kubeconfig, withCopyMark)))
        : toInput(kubeconfig, secretValues),
      context: toInput(kubeContext, secretValues),
      // Otherwise an unknown kubeconfig previews every object as replaced. The replace tokens detect a new cluster.
      clusterIdentifier: "flux-bootstrap",
      enableServerSideApply: true,
      // Flux, the flux CLI or an interrupted run may have made the object already.
      upsertExistingObjects: true,
      enablePatchForce: true,
      enableSecretMutable: true,
      enableConfigMapMutable: true,
      deleteUnreachable: destroy.forgetUnreachable,
    },
    context.childOptions(),
  );
}
