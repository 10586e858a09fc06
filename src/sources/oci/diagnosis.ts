import { type DiagnosisRule, pattern, UNTIL_TIMEOUT } from "../../gates/diagnosis/rule";
import { NETWORK_ERROR } from "../../gates/diagnosis/underlying-errors";

const ofRegistry = (error: string): RegExp => pattern(`^OCIRepository/.*(?:${error})`);

/** Why source-controller cannot pull an OCI artifact. */
export const REGISTRY_RULES: readonly DiagnosisRule[] = [
  {
    code: "sync-secret",
    from: ["source"],
    match: ofRegistry(String.raw`failed to get secret|[Ss]ecrets? \S+ not found`),
    cause: ({ subject }) => `a Secret of ${subject} is missing`,
    remedy: "Create the Secret that oci.existingSecret names, with `flux create secret oci`.",
  },
  {
    code: "sync-certificate",
    from: ["source"],
    match: ofRegistry("x509: |HTTP response to HTTPS client"),
    cause: "the cluster cannot make a trusted TLS connection to the registry",
    remedy:
      "Set oci.caCertificate to the PEM of the authority that signed its certificate, or oci.insecure for plain HTTP.",
  },
  {
    code: "sync-unreachable",
    from: ["source"],
    match: ofRegistry(`${NETWORK_ERROR.source}|lookup |TOOMANYREQUESTS|status code (429|5)`),
    retryForSeconds: UNTIL_TIMEOUT,
    cause: "the cluster cannot reach the registry, or gets no answer that it can use",
    remedy: "Check cluster DNS, and the cluster's egress to that host and port. Behind a proxy, set sync.proxy.",
  },
  {
    code: "sync-credentials",
    from: ["source"],
    match: ofRegistry("UNAUTHORIZED|DENIED|status code 40[13]|AuthenticationFailed"),
    retryForSeconds: ({ usesCloudIdentity }) => (usesCloudIdentity ? UNTIL_TIMEOUT : 20),
    cause: "the registry refused the cluster's login",
    remedy: ({ usesCloudIdentity }) =>
      usesCloudIdentity
        ? "Check that source-controller has the cloud identity, and that the identity may pull from the repository."
        : "Check that the login in oci, or in its existingSecret, is current and may pull from the repository.",
  },
  {
    code: "missing-artifact",
    from: ["source"],
    match: ofRegistry("MANIFEST_UNKNOWN|NAME_UNKNOWN|no match found for semver|status code 404"),
    // The Pulumi program may be about to push it.
    retryForSeconds: UNTIL_TIMEOUT,
    cause: "the cluster does not find the artifact in the registry",
    remedy: "Push it with `flux push artifact`, or correct oci.url and the reference.",
  },
];
