import { cpus, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { install, PROGRAM_GROUPS } from "../sandbox";
import { COSTS } from "./costs";
import { RACES, type Run, runRace } from "./races";
import { alternate, median, summarise } from "./samples";

const { values: options } = parseArgs({
  options: {
    /** Adds the rows in which the CLI takes minutes. */
    slow: { type: "boolean", default: false },
    only: { type: "string", multiple: true },
    runs: { type: "string", default: "5" },
    /** Prints each line of each run with its time. */
    timeline: { type: "boolean", default: false },
  },
});

const row = (...cells: string[]): void => {
  console.log(`| ${cells.join(" | ")} |`);
};

function summary(runs: readonly Run[]): { seconds: number; text: string } {
  const times = runs.map(({ seconds }) => seconds);
  const outcomes = new Set(runs.map(({ outcome }) => outcome));
  return { seconds: median(times), text: `${summarise(times)}, ${[...outcomes].join(" or ")}` };
}

async function main(): Promise<void> {
  const runs = Number(options.runs);
  const names = [...RACES, ...COSTS].map(({ name }) => name);
  if (!Number.isInteger(runs) || runs < 1 || options.only?.some((name) => !names.includes(name))) {
    throw new Error(`--runs takes a whole number, and --only one of ${names.join(", ")}`);
  }
  const chosen = ({ name, slow }: { name: string; slow?: boolean }): boolean =>
    options.only?.includes(name) ?? (options.slow || !slow);
  await install(PROGRAM_GROUPS.engine);
  // Node reads that file at every start, and the sandbox needs none of its certificates.
  delete process.env.NODE_EXTRA_CA_CERTS;
  console.log(
    `\n${cpus().length} × ${cpus()[0]?.model ?? "?"}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}; median of ${runs}\n`,
  );

  row("Work", "flux bootstrap git", "pulumi up", "Ratio", "Target", "Result");
  row(...Array<string>(6).fill("---"));
  let healthy = NaN;
  for (const race of RACES.filter(chosen)) {
    const [ours, theirs] = await alternate(
      runs,
      () => runRace(race, "pulumi", options.timeline),
      () => runRace(race, "flux", options.timeline),
    );
    const [us, them] = [summary(ours), summary(theirs)];
    if (race.name === "healthy") healthy = us.seconds;
    const met = ours.every(({ ok }) => ok) && race.met({ ours: us.seconds, theirs: them.seconds, healthy });
    const verdict = met
      ? "met"
      : race.target.includes("healthy") && Number.isNaN(healthy)
        ? "needs the healthy row"
        : "lost";
    // A run that fails quickly does not count as faster.
    const comparable = race.slow ?? theirs.every(({ ok }) => ok);
    row(race.name, them.text, us.text, comparable ? (us.seconds / them.seconds).toFixed(2) : "", race.target, verdict);
  }
  for (const cost of COSTS.filter(chosen)) {
    const { result, met } = await cost.measure(runs);
    row(cost.name, "", result, "", cost.target ?? "", met === undefined ? "" : met ? "met" : "lost");
  }
}

main().catch((error: unknown) => {
  console.error(error);
  process.exitCode = 1;
});
