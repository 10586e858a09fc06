import { type Validation } from "../../args/fields";
import type { Arguments } from "../../args/schema";
import { DEFAULTS } from "../../args/settings";
import type { SourceConfig } from "../../args/source";
import type { Reference } from "../../flux/model/reference";
import type { Forge } from "../../forges/forge";
import { UNKNOWN } from "../../lib/unknown";
import type { RegistryAccess } from "./registry/registry";

type OciArguments = NonNullable<Arguments["oci"]>;

export interface OciSourceConfig extends SourceConfig {
  readonly ref: Reference;
  readonly registry: RegistryAccess;
  /** Whether the cluster logs in with a cloud identity or with the user's Secret. */
  readonly hasClusterLogin: boolean;
}

const GIT_ARGUMENTS = ["branch", "rootResources"] as const;
const SYNC_ARGUMENTS_OF_ANY_SOURCE = ["name", "kustomizationName", "rootInterval", "retryInterval", "ignore", "proxy"];

export function readOciSource(args: Arguments, validation: Validation, forge: Forge | undefined): OciSourceConfig {
  const { oci = { url: UNKNOWN }, secretName = DEFAULTS.secretName } = args;
  checkOciRules(oci, args, forge, validation);
  const { url, tag, semver, digest, insecure, username, password, caCertificate, proxy, verify } = oci;
  const provider = oci.provider === "generic" ? undefined : oci.provider;
  const ref = digest ? { digest } : semver ? { semver } : { tag: tag ?? "latest" };
  return {
    kind: "OCIRepository",
    ref,
    isMirror: false,
    usesCloudIdentity: provider !== undefined,
    registry: { url, insecure, username, password, caCertificate, proxy },
    hasClusterLogin: (provider ?? oci.existingSecret) !== undefined,
    // A Secret cannot change its type, so the registry's login cannot take the name of Git's.
    secretName: oci.existingSecret ?? (password && !provider ? `${secretName}-registry` : undefined),
    argumentNames: { url: "oci.url", ref: "oci.tag, oci.semver or oci.digest" },
    clusterCa: caCertificate,
    spec: { url, ref, provider, insecure: insecure || undefined },
    verification: verify && {
      spec: { provider: "cosign", matchOIDCIdentity: verify.identities?.length ? verify.identities : undefined },
      keys: Object.fromEntries((verify.publicKeys ?? []).map((key, index) => [`key-${index + 1}.pub`, key])),
    },
  };
}

function checkOciRules(oci: OciArguments, args: Arguments, forge: Forge | undefined, { refuse }: Validation): void {
  const gitOnly = [
    ...(forge ? [forge.argument] : []),
    ...GIT_ARGUMENTS.filter((name) => args[name] !== undefined),
    ...Object.keys(args.sync ?? {}).flatMap((name) =>
      SYNC_ARGUMENTS_OF_ANY_SOURCE.includes(name) ? [] : `sync.${name}`,
    ),
    ...(args.destroy?.deleteGitFiles ? ["destroy.deleteGitFiles"] : []),
  ];
  for (const path of gitOnly) refuse(path, "is for Git, but oci is set; keep one");
  if ([oci.tag, oci.semver, oci.digest].filter(Boolean).length > 1) {
    refuse("oci", "sets more than one of tag, semver and digest; keep one");
  }
  if ((oci.username === undefined) !== (oci.password === undefined)) {
    refuse("oci", "sets only one of username and password; set both");
  }
  if (oci.existingSecret && (oci.provider ?? "generic") !== "generic") {
    refuse("oci.existingSecret", "would keep Flux from using the cloud identity of oci.provider; keep one");
  }
  if (oci.verify && !oci.verify.publicKeys?.length === !oci.verify.identities?.length) {
    refuse("oci.verify", "needs to know whom to trust; set exactly one of publicKeys and identities");
  }
}
