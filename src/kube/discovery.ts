import { objectsAt } from "../lib/json";
import type { KubeClient } from "./client";
import { isKind, KINDS, type ObjectKind } from "./live";
import type { Manifest } from "./object";

export interface ServedKind extends ObjectKind {
  readonly namespaced: boolean;
}

interface Group {
  readonly metadata: { readonly name?: string };
  readonly versions: readonly {
    readonly version: string;
    readonly resources?: readonly { readonly responseKind?: { readonly kind: string }; readonly scope: string }[];
  }[];
}

interface CrdSpec {
  readonly group: string;
  readonly names: { readonly kind: string };
  readonly scope: string;
  readonly versions: readonly { readonly name: string; readonly served: boolean }[];
}

const AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

/** Aggregated discovery also answers while an extension server is down, as each is in a cluster without a network. */
export async function servedKinds(cluster: KubeClient): Promise<ServedKind[]> {
  const lists = await Promise.all(
    ["/api", "/apis"].map((path) => cluster.call<{ items: Group[] }>("GET", path, undefined, undefined, AGGREGATED)),
  );
  return lists
    .flatMap((list) => list?.items ?? [])
    .flatMap(({ metadata, versions }) =>
      versions.flatMap(({ version, resources = [] }) =>
        resources.map(({ responseKind, scope }) => ({
          apiVersion: metadata.name ? `${metadata.name}/${version}` : version,
          kind: responseKind?.kind ?? "",
          namespaced: scope === "Namespaced",
        })),
      ),
    );
}

/** The kinds that the CRDs among `objects` would serve. */
export function kindsDefinedIn(objects: readonly Manifest[]): ServedKind[] {
  const specs = objectsAt(
    objects.filter((object) => isKind(KINDS.crd, object)),
    "spec",
  );
  return (specs as Partial<CrdSpec>[]).flatMap(({ group = "", names, scope, versions = [] }) =>
    versions
      .filter(({ served }) => served)
      .map(({ name }) => ({
        apiVersion: `${group}/${name}`,
        kind: names?.kind ?? "",
        namespaced: scope === "Namespaced",
      })),
  );
}
