import type { OpenCheckout } from "../../flux/build/artifact";
import { collectBuildInputs } from "../../flux/build/inputs";
import { buildsFrom, type InstallRef } from "../../flux/model/install-ref";
import { normalizeSpecPath } from "../../flux/model/paths";
import { commitOf } from "../../flux/model/revision";
import type { Manifest } from "../../kube/object";
import { objectsIn } from "../../kube/parse-manifests";
import { withFallback } from "../../lib/failure";
import type { Source, SourceStateRequest } from "../../sources/source";
import type { Denial } from "../denials";

/**
 * The denials of objects whose manifests somebody removed after the `expected` revision. Flux would have pruned
 * those without our change too.
 */
export async function removedByLaterCommits(
  upstream: Source,
  request: SourceStateRequest & { install: InstallRef },
  expected: string,
  denials: readonly Denial[],
): Promise<Denial[]> {
  const { source } = request.install;
  const candidates = denials.filter(
    ({ owner }) => buildsFrom(owner, source) && commitOf(owner.status?.lastAttemptedRevision) !== commitOf(expected),
  );
  if (candidates.length === 0) return [];

  const find = async (open: OpenCheckout): Promise<Denial[]> => {
    const isDefined = async ({ owner, object }: Denial, revision = ""): Promise<boolean | undefined> => {
      const tree = await open({ kind: source.kind, spec: {}, revision });
      if (!tree || (await tree.entry(""))?.kind === "unreadable") return undefined;
      const isObject = ({ kind, metadata: { name, namespace = object.metadata.namespace } }: Manifest): boolean =>
        kind === object.kind && name === object.metadata.name && namespace === object.metadata.namespace;
      const { files } = await collectBuildInputs(tree, normalizeSpecPath(owner.spec?.path), { ignore: "!*" });
      return Object.values(files).flatMap(objectsIn).some(isObject);
    };
    const removed: Denial[] = [];
    for (const denial of candidates) {
      const later = denial.owner.status?.lastAttemptedRevision;
      if ((await isDefined(denial, expected)) && (await isDefined(denial, later)) === false) removed.push(denial);
    }
    return removed;
  };
  return withFallback(upstream.withCheckouts(request, find, { attempts: 3 }), []);
}
