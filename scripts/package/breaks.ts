/** The promised lines that `surface` lacks, less those whose declaration or member is among the `listed` names. */
export function unlistedBreaks(
  promised: readonly string[],
  surface: readonly string[],
  listed: readonly string[],
): string[] {
  const declared = new Set(surface.map((line) => nameOf(line).owner));
  return promised.filter((line) => {
    const { name, owner } = nameOf(line);
    // The name of a declaration that is gone stands for its members too.
    const isListed = listed.includes(name) || (listed.includes(owner) && !declared.has(owner));
    return !surface.includes(line) && !isListed;
  });
}

/** Reads `Owner` or `Owner.member` from a line that `surfaceOf` wrote. */
function nameOf(line: string): { name: string; owner: string } {
  const [, owner = line, member] = /^\w+: (?:export \w+ )?(\w+)(?:\.(?:\w+ )*(\w+))?/.exec(line) ?? [];
  return { name: member ? `${owner}.${member}` : owner, owner };
}
