import { getVersion } from "@pulumi/kubernetes/utilities";
import * as pulumi from "@pulumi/pulumi";
import { APPLIED, CREATED, FIELD_MANAGER, REPLACE_TOKEN } from "../flux/model/metadata";
import type { Manifest } from "../kube/object";
import { canonicalJson, type JsonObject, withoutNulls } from "../lib/json";
import { hasUnknown } from "../lib/unknown";
import type { PlannedObject } from "../plan/objects";
import type { ComponentContext, Dependencies } from "./context";
import { withoutStackTraces } from "./interop/stack-traces";
import { toInput, unknownInput } from "./interop/values";
import { CHILD } from "./names";

const PROVIDER_SETTINGS = {
  "pulumi.com/patchFieldManager": FIELD_MANAGER,
  "pulumi.com/patchForce": "true",
};

/** The gates wait instead, because they can say why an object is not ready. */
const SKIP_AWAIT = { "pulumi.com/skipAwait": "true" };

/** The provider never waits for these kinds, and would print a line for each object that has `SKIP_AWAIT`. */
const NEVER_AWAITED = /^(Namespace|ConfigMap|Secret|ServiceAccount|NetworkPolicy|ClusterRole(Binding)?)$/;

const annotationPath = (name: string): string => `metadata.annotations["${name}"]`;

/** Has the type token of the SDK's class for its kind, but passes on fields that the SDK has not heard of. */
class KubernetesObject extends pulumi.CustomResource {
  constructor(name: string, { apiVersion, kind }: Manifest, inputs: pulumi.Inputs, opts: pulumi.CustomResourceOptions) {
    super(`kubernetes:${apiVersion === "v1" ? "core/v1" : apiVersion}:${kind}`, name, inputs, {
      ...opts,
      version: getVersion(),
    });
  }
}

/** `computedFromLive` lists more paths that a preview cannot compute when the live object is unreadable. */
export function registerObject(
  context: ComponentContext,
  provider: pulumi.ProviderResource,
  planned: PlannedObject,
  after: Dependencies,
  computedFromLive: readonly string[] = [],
): pulumi.CustomResource {
  const { manifest, liveAnnotations, unreadable, patchesUnknown, isMutated } = planned;
  // Since 4.30 the provider keeps a null, which the API server drops, and so it would show a diff for ever.
  const { apiVersion, kind, metadata, ...body } = withoutNulls(manifest);
  const fromVariables = new Set(planned.secretStrings);
  const secrets = new Set([...context.config.secretValues, ...fromVariables]);
  const annotations = {
    ...metadata.annotations,
    ...PROVIDER_SETTINGS,
    ...(!NEVER_AWAITED.test(kind) && SKIP_AWAIT),
    ...liveAnnotations,
  };
  // Patches may add labels and annotations. But an unknown replace token would preview an existing object as replaced.
  const metadataUnknown = patchesUnknown && !unreadable && hasUnknown(liveAnnotations[REPLACE_TOKEN]);
  const inputs = {
    ...(patchesUnknown ? unknownBody(body) : toInput(body, secrets)),
    ...(kind === "Secret" ? { data: secretData(body) } : {}),
    apiVersion,
    kind,
    metadata: {
      ...metadata,
      labels: metadataUnknown ? unknownInput() : toInput(metadata.labels, fromVariables),
      annotations: metadataUnknown
        ? unknownInput()
        : toInput(annotations, kind === "ServiceAccount" ? secrets : fromVariables),
    },
  };
  const tokenPaths = [REPLACE_TOKEN, APPLIED, CREATED].filter((name) => name in liveAnnotations).map(annotationPath);
  const ignored = [...(unreadable ? [...tokenPaths, ...computedFromLive] : []), ...(isMutated ? ["spec"] : [])];
  const options = {
    ...context.childOptions(after),
    provider,
    // An update cannot bring back a deleted object, so a new token replaces the resource. Without `retainOnDelete`, the
    // replacement would end by deleting the object that it has just repaired. Only the teardown deletes objects.
    replaceOnChanges: [annotationPath(REPLACE_TOKEN)],
    retainOnDelete: true,
    ignoreChanges: ignored.length > 0 ? ignored : undefined,
    additionalSecretOutputs: kind === "Secret" ? ["data"] : undefined,
  };
  return withoutStackTraces(
    () => new KubernetesObject(context.childName(CHILD.object(manifest)), manifest, inputs, options),
  );
}

/** The provider drops a Secret's empty data, and so it would show a diff for ever. */
function secretData({ data }: JsonObject): pulumi.Output<unknown> | undefined {
  return canonicalJson(data) === "{}" ? undefined : pulumi.secret(toInput(data));
}

function unknownBody(body: JsonObject): pulumi.Inputs {
  return Object.fromEntries(Object.keys(body).map((key) => [key, unknownInput()]));
}
