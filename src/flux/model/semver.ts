// Semver ranges as source-controller reads them. They differ from npm's in their operators and in their prereleases.

interface Version {
  readonly numbers: readonly bigint[];
  readonly prerelease: readonly string[];
}

/** One comparison of a range. `precision` counts the numbers before the first wildcard, which read as 0 from there on. */
interface Constraint extends Version {
  readonly operator: string;
  readonly precision: number;
}

const IDENTIFIERS = String.raw`[\da-zA-Z-]+(?:\.[\da-zA-Z-]+)*`;
const SUFFIX = String.raw`(?:-(${IDENTIFIERS}))?(?:\+${IDENTIFIERS})?`;
const TAG = new RegExp(String.raw`^v?(\d+\.\d+\.\d+)${SUFFIX}$`);
const PART = String.raw`(?:\d+|[xX*])`;
const CONSTRAINT = new RegExp(
  String.raw`(!=|[<>]=?|=[<>]?|~>?|\^)?\s*v?(${PART}(?:\.${PART}){0,2})${SUFFIX}(?:,\s*(?!$)|\s+|$)`,
  "gy",
);

/** The alternatives of a range, each with the constraints that must all hold. `undefined` for an invalid range. */
function parseRange(range: string): Constraint[][] | undefined {
  const alternatives = range.split("||").map((alternative) => {
    const text = alternative.replace(/(\S+)\s+-\s+(\S+)/g, ">=$1 <=$2").trim();
    const matches = [...text.matchAll(CONSTRAINT)];
    if (matches.map(([whole]) => whole).join("") !== text) return [];
    return matches.map(([, operator = "=", numbers = "", prerelease]) => {
      const given = /^[\d.]*/.exec(numbers)?.[0].match(/\d+/g) ?? [];
      const padded = [0, 1, 2].map((index) => BigInt(given[index] ?? 0));
      return { operator, precision: given.length, numbers: padded, prerelease: prerelease?.split(".") ?? [] };
    });
  });
  return alternatives.every((constraints) => constraints.length > 0) ? alternatives : undefined;
}

export function isRange(range: string): boolean {
  return parseRange(range) !== undefined;
}

/** The highest of `tags` in `range`. There are several when tags differ only in a `v` or in build metadata. */
export function highestTags(tags: readonly string[], range: string): string[] {
  const alternatives = parseRange(range) ?? [];
  const matching = tags.flatMap((tag) => {
    const [, numbers, prerelease] = TAG.exec(tag) ?? [];
    if (numbers === undefined) return [];
    const version = { tag, numbers: numbers.split(".").map(BigInt), prerelease: prerelease?.split(".") ?? [] };
    if (version.prerelease.some((identifier) => /^0\d+$/.test(identifier))) return [];
    return alternatives.some((constraints) => satisfiesAll(version, constraints)) ? [version] : [];
  });
  const highest = matching.sort(compare).at(-1);
  return matching.filter((version) => highest && compare(version, highest) === 0).map(({ tag }) => tag);
}

function satisfiesAll(version: Version, constraints: readonly Constraint[]): boolean {
  // One constraint with a prerelease lets in the prereleases of every version.
  if (version.prerelease.length > 0 && constraints.every(({ prerelease }) => prerelease.length === 0)) return false;
  return constraints.every((constraint) => satisfies(version, constraint));
}

function satisfies(version: Version, constraint: Constraint): boolean {
  const { operator, precision, numbers } = constraint;
  const order = compare(version, constraint);
  const orderOfFirst = (count: number): number => compareNumbers(version, constraint, count);
  const isPartial = precision === 1 || precision === 2;
  const firstNonZero = numbers.findIndex((number) => number > 0n);
  const sharesMinor = (firstNonZero < 0 && !isPartial) || orderOfFirst(Math.min(precision, 2)) === 0;
  switch (operator) {
    case "=":
      return precision === 3 ? order === 0 : order >= 0 && sharesMinor;
    case "~":
    case "~>":
      return order >= 0 && sharesMinor;
    case "^":
      return order >= 0 && orderOfFirst(firstNonZero < 0 ? precision || 3 : firstNonZero + 1) === 0;
    case "!=":
      if (!isPartial) return order !== 0;
      return orderOfFirst(precision) !== 0 || (precision === 2 && comparePrereleases(version, constraint) !== 0);
    case ">":
      return (isPartial ? orderOfFirst(precision) : order) > 0;
    case "<":
      return order < 0;
    case ">=":
    case "=>":
      return order >= 0;
    default:
      return (precision === 3 ? order : orderOfFirst(precision || 2)) <= 0;
  }
}

function compare(a: Version, b: Version): number {
  return compareNumbers(a, b, 3) || comparePrereleases(a, b);
}

function compareNumbers(a: Version, b: Version, count: number): number {
  const differences = a.numbers.slice(0, count).map((number, index) => Number(number - (b.numbers[index] ?? 0n)));
  return differences.find((difference) => difference !== 0) ?? 0;
}

function comparePrereleases({ prerelease: a }: Version, { prerelease: b }: Version): number {
  if (a.length === 0 || b.length === 0) return b.length - a.length;
  const index = a.findIndex((identifier, at) => identifier !== b[at]);
  const [left, right] = [a[index], b[index]];
  if (left === undefined || right === undefined) return a.length - b.length;
  const [isLeftNumber, isRightNumber] = [/^\d+$/.test(left), /^\d+$/.test(right)];
  if (isLeftNumber && isRightNumber) return Number(BigInt(left) - BigInt(right));
  return Number(isRightNumber) - Number(isLeftNumber) || (left < right ? -1 : 1);
}
