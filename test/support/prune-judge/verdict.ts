/** What a failed run printed about pruning, as `Kind/namespace/name` or `Kind/name`. */
export interface Verdict {
  /** The objects that would be deleted, or are at risk. */
  listed: string[];
  /** The Kustomizations that could not be checked. Consent to one covers all that it has applied. */
  unchecked: string[];
  /** What the remedies ask for. */
  allowPrune: string[];
}

export function parseVerdict(output: string): Verdict {
  const refusals = output.match(/\[prune\] [^]*?Next: .*/g) ?? [];
  const all = (pattern: RegExp) => [...refusals.join("\n").matchAll(pattern)].map(([, text]) => text!);
  const allowPrune = all(/set allowPrune: (\[.*\])/g).flatMap((list) => JSON.parse(list));
  return {
    listed: [...new Set(all(/^\s+(?:At risk: )?([A-Z]\w*\/[^\s,]+)(?:,|$)/gm))].sort(),
    unchecked: all(/could not check what (.*?) would prune/g).flatMap((list) => list.split(", ")),
    allowPrune: [...new Set(allowPrune)].sort(),
  };
}
