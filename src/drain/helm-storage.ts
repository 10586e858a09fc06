import { gunzipSync } from "node:zlib";
import { releaseNameOf, RESOURCE_POLICY } from "../flux/model/helm-release";
import type { KubeClient } from "../kube/client";
import { label, type LiveObject } from "../kube/live";
import { type ObjectRef, refOf } from "../kube/object";
import { parseManifests } from "../kube/parse-manifests";

/** An object in the manifest that Helm has stored for a release. */
export interface ReleaseObject extends ObjectRef {
  /** An uninstall leaves the object if the manifest gives it this annotation, with any value. */
  readonly resourcePolicy?: string;
}

type HelmRelease = LiveObject<
  { releaseName: string; targetNamespace: string; storageNamespace: string },
  { storageNamespace: string; history: readonly { name: string }[] }
>;

/**
 * Reads the Secrets in which Helm stores its releases. An uninstall goes by the manifest in the latest of them, and not
 * by the live objects or the HelmRelease's inventory.
 */
export class HelmStorage {
  /** By the Secret's UID. The manifest of a revision never changes. */
  private readonly revisions = new Map<string | undefined, ReleaseObject[] | undefined>();

  constructor(private readonly cluster: KubeClient) {}

  /** `secrets` are the metadata of the cluster's Secrets. Gives `undefined` when the release cannot be decoded. */
  async objectsOf(release: LiveObject, secrets: readonly LiveObject[]): Promise<ReleaseObject[] | undefined> {
    const { metadata, spec, status }: HelmRelease = release;
    const namespace = status?.storageNamespace ?? spec?.storageNamespace ?? metadata.namespace;
    // The history is empty until the first install has ended.
    const name = status?.history?.[0]?.name ?? releaseNameOf(metadata.name, spec);
    const [latest] = secrets
      .filter((live) => live.metadata.namespace === namespace)
      .filter((live) => label(live, "owner") === "helm" && label(live, "name") === name)
      .sort((a, b) => Number(label(b, "version")) - Number(label(a, "version")));
    if (!latest) return [];
    const { uid } = latest.metadata;
    if (!this.revisions.has(uid))
      this.revisions.set(uid, decode((await this.cluster.get(refOf(latest)))?.data?.release));
    return this.revisions.get(uid);
  }
}

/** Helm encodes the gzipped release in base64, and the API server does so again. */
function decode(data = ""): ReleaseObject[] | undefined {
  try {
    const json = gunzipSync(Buffer.from(Buffer.from(data, "base64").toString(), "base64")).toString();
    const { manifest = "", namespace } = JSON.parse(json) as { manifest?: string; namespace: string };
    return parseManifests(manifest, "the release").map((object) => {
      const annotations: Record<string, string | null> = object.metadata.annotations ?? {};
      const resourcePolicy = RESOURCE_POLICY in annotations ? (annotations[RESOURCE_POLICY] ?? "") : undefined;
      return { ...refOf(object), namespace: [object.metadata.namespace, namespace].find(Boolean), resourcePolicy };
    });
  } catch {
    // The error could quote the manifest, which holds the chart's Secrets.
    return undefined;
  }
}
