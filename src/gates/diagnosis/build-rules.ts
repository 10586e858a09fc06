import { SET_VARIABLE } from "../../flux/model/variables";
import { groupOf } from "../../kube/object";
import { type DiagnosisRule, KUSTOMIZATIONS, pattern, type RuleMatch, type SuspectObject, UNTIL_TIMEOUT } from "./rule";

const OBJECT_ID = String.raw`(?<kind>\b[A-Z]\w+)/(?:[\w.-]+/)?(?<name>[\w.:-]+)`;
const matchedObject = ({ groups }: RuleMatch): SuspectObject => ({ kind: groups.kind, name: groups.name });
const objectName = ({ groups }: RuleMatch): string => [groups.kind, groups.name].filter(Boolean).join(" ");
const ROOT_RESOURCES_HINT = "To choose what Flux applies, set rootResources.";

export const UNSET_VARIABLE = /variable not set \(strict mode\): \\?"(?<variable>\w+)/;

/** The optional controller that serves each of Flux's kinds, tested against `<group>/<kind>`, and its argument. */
const OPTIONAL_CONTROLLERS = [
  [/^source\.extensions\.fluxcd\.io\//, "source-watcher", "componentsExtra"],
  [/^image\.toolkit\.fluxcd\.io\/ImageUpdateAutomation/, "image-automation-controller", "componentsExtra"],
  [/^image\.toolkit\.fluxcd\.io\//, "image-reflector-controller", "componentsExtra"],
  [/^helm\.toolkit\.fluxcd\.io\//, "helm-controller", "components"],
  [/^notification\.toolkit\.fluxcd\.io\//, "notification-controller", "components"],
] as const;

function missingCrdRemedy({ groups: { wanted = "", version = "" }, components }: RuleMatch): string {
  const group = groupOf(version);
  const [, component, argument] = OPTIONAL_CONTROLLERS.find(([kinds]) => kinds.test(`${group}/${wanted}`)) ?? [];
  if (component && !components.includes(component)) return `Add "${component}" to ${argument}.`;
  if (group.endsWith(".fluxcd.io")) {
    return "This Flux release does not serve that apiVersion. Run `flux migrate -f .` in the repository, or raise version.";
  }
  return `Apply it from a Kustomization that dependsOn the one with the CRD, or correct its apiVersion. ${ROOT_RESOURCES_HINT}`;
}

/** Why a Kustomization cannot build or apply what it has fetched. */
export const BUILD_RULES: readonly DiagnosisRule[] = [
  {
    code: "missing-path",
    from: KUSTOMIZATIONS,
    match: /kustomization path not found/,
    cause: ({ subject }) => `the path of ${subject} is not in what Flux fetched`,
    remedy:
      "Check that the folder is committed, and that no .sourceignore, sync.ignore or sync.sparseCheckout hides it.",
  },
  {
    code: "stray-yaml",
    from: KUSTOMIZATIONS,
    match: /failed to decode Kubernetes YAML from (?<file>[^:]+)/,
    cause: ({ groups }) => `${groups.file ?? ""} is not a Kubernetes manifest, and it stops the whole build`,
    remedy: `Move or correct the file, or list it in .sourceignore or sync.ignore. ${ROOT_RESOURCES_HINT}`,
    suspect: () => ({}),
  },
  {
    code: "duplicate-object",
    from: KUSTOMIZATIONS,
    match: /already registered id: (?<kind>\w+)\.[^/]*\/(?<name>\S+)\.[^\s.']+/,
    cause: (match) => `${objectName(match)} is defined twice`,
    remedy: `Remove one of the two, or keep this cluster's path from containing another's. ${ROOT_RESOURCES_HINT}`,
    suspect: matchedObject,
  },
  {
    code: "missing-crd",
    from: KUSTOMIZATIONS,
    match: pattern(
      `(?:${OBJECT_ID} dry-run failed.*)?`,
      String.raw`no matches for kind "(?<wanted>\w+)" in version "(?<version>[^"]+)"`,
    ),
    cause: ({ groups: { wanted = "", name = "", version = "" } }) =>
      `${`${wanted} ${name}`.trim()} cannot be applied: the cluster has no CRD for ${wanted} in ${version}`,
    remedy: missingCrdRemedy,
    suspect: ({ groups }) => ({ kind: groups.wanted, name: groups.name }),
  },
  {
    code: "encrypted-secret",
    from: KUSTOMIZATIONS,
    match: pattern("failed to import '(?<entry>[^']+)' data from sops decryption Secret '(?<secret>[^']+)'"),
    cause: ({ groups: { entry = "", secret = "" } }) => `Flux cannot read the key ${entry} in the Secret ${secret}`,
    remedy: "Pass the key in decryption just as it was generated.",
  },
  {
    code: "encrypted-secret",
    from: KUSTOMIZATIONS,
    match: pattern(
      `(?:${OBJECT_ID} )?(?:is SOPS encrypted|.*(?:decryption failed|failed to decrypt|cannot get sops|sops decryption Secret))`,
    ),
    cause: (match) => `${objectName(match) || "a file"} is encrypted, and Flux cannot decrypt it`,
    remedy: "Set decryption, with the age key that it was encrypted for or the name of a Secret that holds it.",
    suspect: matchedObject,
  },
  {
    code: "invalid-object",
    from: KUSTOMIZATIONS,
    match: pattern(
      OBJECT_ID,
      " (?:dry-run|apply) failed.*(?:Invalid|invalid|not declared in schema|typed patch|BadRequest|unknown field)",
    ),
    cause: (match) => `${objectName(match)} does not fit its schema`,
    remedy: "Correct the field that is named above, in Git.",
    suspect: matchedObject,
  },
  {
    code: "missing-namespace",
    from: KUSTOMIZATIONS,
    match: pattern(OBJECT_ID, String.raw` (?:namespace not specified|not found: namespaces "[^"]+" not found)`),
    cause: (match) => `${objectName(match)} has no namespace to go into`,
    remedy: "Set metadata.namespace on the object, and commit that Namespace too.",
    suspect: matchedObject,
  },
  {
    code: "unset-variable",
    from: KUSTOMIZATIONS,
    match: UNSET_VARIABLE,
    cause: ({ subject, groups }) => `${subject} uses the variable ${groups.variable ?? ""}, which is not set`,
    remedy: SET_VARIABLE,
  },
  {
    code: "build-failed",
    from: KUSTOMIZATIONS,
    match: /BuildFailed/,
    cause: ({ subject }) => `kustomize cannot build the path of ${subject}`,
    remedy: "Correct what is named above, in Git. `flux build kustomization` shows the same error on your machine.",
    suspect: () => ({}),
  },
  {
    code: "health-check",
    from: KUSTOMIZATIONS,
    match:
      /(?:has a health check on |HealthCheckFailed: .*?\[)(?<object>[A-Z]\w+\/[^\s,]+)(?<missing>, which does not exist| status: 'NotFound')?/s,
    retryForSeconds: UNTIL_TIMEOUT,
    cause: ({ subject, groups }) =>
      `${subject} waits for ${groups.object ?? ""}, which ${groups.missing ? "does not exist" : "is not healthy"}`,
    remedy: "Correct that object, or the entry in the Kustomization's healthChecks.",
  },
];
