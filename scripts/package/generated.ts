import { apiReport } from "./api-report";
import { unlistedBreaks } from "./breaks";
import { listedBreaks } from "./changelog";
import { renderReference } from "./reference";
import { packageVersion, readCommitted } from "./root";
import { deriveSchema } from "./schema";
import { surfaceOf } from "./surface";

/** `npm run generate` adds to this file, and removes only the breaks that the changelog lists. */
const PROMISED = "api/promised.txt";

export interface Generated {
  /** The contents of each file, by path. */
  readonly files: Record<string, string>;
  /** The lines of `PROMISED` that no longer hold, and that the changelog does not list. */
  readonly broken: readonly string[];
}

/** What the committed files should hold, given src/ and a fresh dist/. */
export async function generate(): Promise<Generated> {
  const schema = await deriveSchema();
  const reports = ["index", "testing"].map((entry) => ({ entry, text: apiReport(entry) }));
  const surface = reports.flatMap(({ entry, text }) => surfaceOf(entry, text));
  const promised = readCommitted(PROMISED).split("\n").filter(Boolean);
  const broken = unlistedBreaks(promised, surface, listedBreaks(readCommitted("CHANGELOG.md"), packageVersion()));
  return {
    files: {
      "schema.json": `${JSON.stringify(schema, null, 2)}\n`,
      "docs/reference.md": renderReference(schema),
      ...Object.fromEntries(reports.map(({ entry, text }) => [`api/${entry}.api.md`, text])),
      [PROMISED]: `${[...new Set([...broken, ...surface])].sort().join("\n")}\n`,
    },
    broken,
  };
}
