// Usage: tsx sandbox/install.ts [base | engine | node | ci | all | PROGRAM]...
import { install, PROGRAM_GROUPS, PROGRAM_NAMES, type ProgramName } from "./programs";

function expand(word: string): ProgramName[] {
  if (Object.hasOwn(PROGRAM_GROUPS, word)) return PROGRAM_GROUPS[word as keyof typeof PROGRAM_GROUPS];
  const name = PROGRAM_NAMES.find((name) => name === word);
  if (name) return [name];
  throw new Error(`"${word}" is not one of ${[...Object.keys(PROGRAM_GROUPS), ...PROGRAM_NAMES].join(", ")}`);
}

async function main(words: string[]): Promise<void> {
  await install([...new Set((words.length > 0 ? words : ["base"]).flatMap(expand))]);
}

main(process.argv.slice(2)).catch((error: unknown) => {
  console.error(error instanceof Error ? error.message : error);
  process.exit(1);
});
