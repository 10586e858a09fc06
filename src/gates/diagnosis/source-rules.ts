import { NEW_KEY_GRACE_SECONDS, RESTORE_DEPLOY_KEY } from "../../git/errors";
import { type DiagnosisRule, pattern, UNTIL_TIMEOUT } from "./rule";
import { NETWORK_ERROR } from "./underlying-errors";

/** Why source-controller cannot fetch. Flux reports a network error during a login as `AuthenticationFailed` too. */
export const SOURCE_RULES: readonly DiagnosisRule[] = [
  {
    code: "verification-failed",
    from: ["source"],
    match:
      /(?:Invalid(?:Commit|Tag)Signature|InvalidGitObject|VerificationError)(?:.*? (?:commit|tag) '(?<name>[^']+)')?/,
    // The Pulumi program may be about to push the signature.
    retryForSeconds: 20,
    cause: ({ groups, expected }) =>
      `Flux finds no signature that it trusts on ${groups.name ?? (expected || "the artifact")}`,
    remedy: "Sign that revision with a trusted key, or add the signer to sync.verify or oci.verify.",
  },
  {
    code: "sync-host-key",
    from: ["source"],
    match: /knownhosts: |no common algorithm for host key|'known_hosts' is required/,
    cause: "the Git server did not show the cluster a host key that it trusts",
    remedy: "Set sync.ssh.knownHosts to the key of the host, and port, that the cluster connects to.",
  },
  {
    code: "sync-key-rejected",
    from: ["source"],
    match: /unable to authenticate/,
    retryForSeconds: ({ syncKey }) => (syncKey?.keyRegistration === "manual" ? UNTIL_TIMEOUT : NEW_KEY_GRACE_SECONDS),
    cause: ({ syncKey }) => `the Git server refused the cluster's key ${syncKey?.fingerprint ?? "in the Secret"}`,
    remedy: ({ syncKey }) =>
      syncKey?.keyRegistration === "forge"
        ? RESTORE_DEPLOY_KEY
        : `Add the key to the repository as a deploy key. ${syncKey?.publicKey ?? ""}`.trim(),
  },
  {
    code: "sync-secret",
    from: ["source"],
    match:
      /failed to get (proxy )?secret|'\w+' is required|key is encrypted|InvalidProviderConfiguration|ssh: no key found/,
    // The Pulumi program may be about to complete the Secret.
    retryForSeconds: NEW_KEY_GRACE_SECONDS,
    cause: ({ subject }) => `the Secret of ${subject} is missing or incomplete`,
    remedy: "Create it with the keys that `flux create secret git` writes, or turn sync.existingSecret off.",
  },
  {
    code: "sync-certificate",
    from: ["source"],
    match: /x509: /,
    cause: "the cluster does not trust the Git server's certificate",
    remedy: "Set sync.http.caCertificate to the PEM of the authority that signed it.",
  },
  {
    code: "sync-dns",
    from: ["source"],
    match: /lookup (?<host>[^\s:]+)/,
    retryForSeconds: UNTIL_TIMEOUT,
    cause: ({ groups }) => `${groups.host ?? ""} does not resolve inside the cluster`,
    remedy: "Check cluster DNS. If the cluster knows the server by another name, set sync.url or sync.ssh.hostname.",
  },
  {
    code: "missing-branch",
    from: ["source"],
    match: /couldn't find remote ref|git repository is empty|reference not found|no match found for semver/,
    retryForSeconds: ({ usesMirror }) => (usesMirror ? UNTIL_TIMEOUT : 20),
    cause: "the cluster does not find the branch or the tag in the repository",
    remedy: "Check that nobody deleted it, and that sync.url is the repository that we push to or a mirror of it.",
  },
  {
    code: "sync-unreachable",
    from: ["source"],
    match: pattern(NETWORK_ERROR.source, "|handshake failed"),
    retryForSeconds: UNTIL_TIMEOUT,
    cause: "the cluster cannot reach the Git server",
    remedy: "Check the cluster's egress to that host and port. Behind a proxy, set sync.proxy.",
  },
  {
    code: "sync-credentials",
    from: ["source"],
    match: /authentication required|authorization failed|repository not found|AuthenticationFailed/,
    retryForSeconds: ({ usesCloudIdentity }) => (usesCloudIdentity ? UNTIL_TIMEOUT : 20),
    cause: "the Git server refused the cluster's credentials, or has no such repository",
    remedy: ({ usesCloudIdentity }) =>
      usesCloudIdentity
        ? "Check that source-controller's service account has the cloud identity, and that the identity may read the repository."
        : "Check that the credentials in sync, or else in git, are current and may read the repository.",
  },
];
