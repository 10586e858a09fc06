import type { Deletion } from "../flux/model/deletion";
import { idOf } from "../kube/object";
import type { PruneFinding, PruneProof } from "./proof";

/** Consent to an object of these kinds covers what goes with the object. */
const COVER_THEIR_CONTENTS = ["Kustomization", "Namespace", "HelmRelease"];

/** A refusal that would need more entries suggests the whole Kustomization. */
const MAX_SUGGESTED_ENTRIES = 30;

/** The entries of `allowPrune`. It remembers which ones have matched, so that the others can be reported. */
export class AllowList {
  private readonly used = new Set<string>();

  constructor(
    private readonly entries: readonly string[],
    private readonly parents: PruneProof["parents"],
  ) {}

  /** The entries that the user must add to allow `finding`. Empty if the finding is allowed. */
  missingEntries({ kustomization, deletions, doubt }: PruneFinding): string[] {
    const id = idOf(kustomization);
    const isCovered = this.matchAny(this.withAncestors(id));
    const missing = deletions.flatMap((deletion) => this.missingFor(deletion, isCovered));
    if (isCovered) return [];
    return doubt?.isUnbounded || missing.length > MAX_SUGGESTED_ENTRIES ? [id] : missing;
  }

  unused(): string[] {
    return this.entries.filter((entry) => !this.used.has(entry));
  }

  private missingFor({ ref, dependents }: Deletion, isCovered: boolean): string[] {
    const isNamed = this.matchAny([idOf(ref), `Namespace/${ref.namespace ?? ""}`]);
    const coversDependents = isCovered || COVER_THEIR_CONTENTS.includes(ref.kind);
    return [
      ...(isNamed || isCovered ? [] : [idOf(ref)]),
      ...dependents.flatMap((dependent) => this.missingFor(dependent, coversDependents)),
    ];
  }

  private withAncestors(kustomizationId: string): string[] {
    const chain: string[] = [];
    // The root is its own parent.
    for (let id: string | undefined = kustomizationId; id && !chain.includes(id); id = this.parents[id]) chain.push(id);
    return chain;
  }

  private matchAny(ids: readonly string[]): boolean {
    const matches = ids.filter((id) => this.entries.includes(id));
    for (const id of matches) this.used.add(id);
    return matches.length > 0;
  }
}
