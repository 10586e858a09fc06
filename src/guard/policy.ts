import { FLUX_KINDS } from "../flux/model/kinds";
import { KINDS, type LiveObject } from "../kube/live";
import { groupOf, type Manifest, manifestFor } from "../kube/object";
import type { JsonObject } from "../lib/json";
import { GUARDED_RUNS, type GuardedRun, guardRef } from "./runs";

/** All that the policy is made from. It names objects only by UID, because a name can hold a secret variable. */
export interface PolicySettings {
  readonly namespace: string;
  /** The stack that holds the guard. */
  readonly owner: string;
  /** The user names of the controllers' service accounts. */
  readonly users: { readonly kustomize: readonly string[]; readonly helm: readonly string[] };
  readonly runs: readonly GuardedRun[];
  readonly since: string;
  /** The UIDs of the objects that Flux may delete. */
  readonly allowed: readonly string[];
}

/** An expression may have 100,000 characters. */
const UIDS_PER_EXPRESSION = 2000;

const USER = "request.userInfo.username";

/** The API server gives a UID to a service account that has a token, and none to one that is impersonated. */
const IS_IMPERSONATED = "request.userInfo.?uid.orValue('') == ''";

const ownerNamespace = (apiVersion: string): string =>
  `oldObject.metadata.?labels[?'${groupOf(apiVersion)}/namespace'].orValue('')`;

/** As in model/helm-release.ts. */
function releaseTarget(object: string): string {
  const [spec, { name, namespace }] = [
    `${object}.spec`,
    { name: `${object}.metadata.name`, namespace: `${object}.metadata.namespace` },
  ];
  return `[
    string(${spec}.?targetNamespace.orValue(${namespace})),
    string(${spec}.?storageNamespace.orValue(${namespace})),
    string(${spec}.?releaseName.orValue(has(${spec}.targetNamespace) ? ${spec}.targetNamespace + '-' + ${name} : ${name}))
  ]`;
}

const UNINSTALLS = `size(oldObject.?status.?history.orValue([])) > 0 && (
  ${releaseTarget("object")} != ${releaseTarget("oldObject")} ||
  has(object.spec.chart) &&
    object.spec.?upgrade.?chartNameChangeStrategy.orValue('') != 'InPlaceUpdate' &&
    object.spec.chart.spec.chart != oldObject.spec.?chart.?spec.?chart.orValue('') &&
    !('/' + object.spec.chart.spec.chart + '/').replace('//', '/').endsWith('/' + oldObject.status.history[0].chartName + '/')
)`;

/** `version` goes into the denial, so that a probe can tell this policy from the one that it replaces. */
export function renderPolicy(settings: PolicySettings, version: string): Manifest {
  const { namespace, owner, users, runs, since, allowed } = settings;
  const { name } = guardRef(namespace);
  const chunks = Array.from({ length: Math.ceil(allowed.length / UIDS_PER_EXPRESSION) }, (_, index) =>
    allowed.slice(index * UIDS_PER_EXPRESSION, (index + 1) * UIDS_PER_EXPRESSION),
  );
  const named = (expressions: Record<string, string>): JsonObject[] =>
    Object.entries(expressions).map(([name, expression]) => ({ name, expression }));
  const spec = {
    failurePolicy: "Fail",
    matchConstraints: {
      resourceRules: [
        { operations: ["DELETE"], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"] },
        {
          operations: ["UPDATE"],
          apiGroups: [groupOf(FLUX_KINDS.helmRelease.apiVersion)],
          apiVersions: ["*"],
          resources: ["helmreleases"],
        },
      ],
    },
    matchConditions: named({
      "may-be-flux": `${USER} in ${JSON.stringify([...users.kustomize, ...users.helm])} || ${USER}.startsWith('system:serviceaccount:') && ${IS_IMPERSONATED}`,
      "older-than-the-change": `oldObject != null && timestamp(oldObject.metadata.creationTimestamp) <= timestamp(${JSON.stringify(since)})`,
      ...Object.fromEntries(
        chunks.map((uids, index) => [
          `no-consent-${index + 1}`,
          `!(oldObject.metadata.uid in ${JSON.stringify(uids)})`,
        ]),
      ),
    }),
    variables: named({
      kustomizationNamespace: ownerNamespace(FLUX_KINDS.kustomization.apiVersion),
      // Helm deletes a chart's hooks in order to run them again.
      releaseNamespace: `oldObject.metadata.?annotations[?'helm.sh/hook'].hasValue() ? '' : ${ownerNamespace(FLUX_KINDS.helmRelease.apiVersion)}`,
      isFlux: `${USER} in ${JSON.stringify(users.kustomize)} ||
        ${USER} in ${JSON.stringify(users.helm)} && variables.releaseNamespace != '' ||
        ${IS_IMPERSONATED} && [string(variables.kustomizationNamespace), string(variables.releaseNamespace)].exists(
          owner, ${USER}.startsWith('system:serviceaccount:' + owner + ':'))`,
      deletes: `request.operation == 'DELETE' || ${UNINSTALLS}`,
    }),
    validations: [
      {
        expression: "!(variables.isFlux && variables.deletes)",
        // Flux takes the default reason, Invalid, for a field that cannot change, and with `force` deletes the object.
        reason: "Forbidden",
        message: `the Pulumi stack ${owner} guards this object until an update succeeds (${version}). Run pulumi up, or lift the guard with kubectl delete validatingadmissionpolicy ${name}`,
      },
    ],
  };
  const metadata = { name, annotations: { [GUARDED_RUNS]: JSON.stringify(runs) } };
  return { ...KINDS.admissionPolicy, metadata, spec };
}

export function renderBinding(policy: LiveObject): Manifest {
  const { name } = policy.metadata;
  const spec = { policyName: name, validationActions: ["Deny"] };
  return withOwner(policy, { ...manifestFor({ ...KINDS.admissionPolicyBinding, name }), spec });
}

/** Somebody who deletes the policy by hand leaves nothing behind. */
export function withOwner({ apiVersion, kind, metadata: { name, uid } }: LiveObject, object: Manifest): Manifest {
  return { ...object, metadata: { ...object.metadata, ownerReferences: [{ apiVersion, kind, name, uid }] } };
}
