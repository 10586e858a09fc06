import type { Repository } from "../../sandbox";
import { describeCase } from "../support/prune-judge/case";
import { bootstrapForCases } from "../support/prune-judge/cases-in-cluster";
import { judgeRequests, type RequestOutcome } from "../support/prune-judge/request-judge";
import { World } from "../support/world";

// `npm run test:requests` judges 100 requests. Each has a seed of its own, counted up from REQUEST_SEED.
const firstSeed = Number(process.env.REQUEST_SEED ?? 1);
const count = Number(process.env.REQUESTS ?? 8);
const PER_ROUND = 25;

const seeds = Array.from({ length: count }, (_, index) => firstSeed + index);
const rounds = seeds
  .filter((_, index) => index % PER_ROUND === 0)
  .map((first) => seeds.filter((seed) => seed >= first && seed < first + PER_ROUND));

const world = World.shared({}, { cluster: { helmController: true } });
const outcomes: RequestOutcome[] = [];
let library: Repository;

beforeAll(async () => {
  library = await bootstrapForCases(world);
});

afterAll(() => {
  const sum = (list: "added" | "deleted" | "excused" | "wrong") => outcomes.flatMap((outcome) => outcome[list]).length;
  const figures = {
    requests: outcomes.length,
    stale: outcomes.filter(({ isStale }) => isStale).length,
    deleting: outcomes.filter(({ deleted }) => deleted.length > 0).length,
    withSomethingNotChecked: outcomes.filter(({ report }) => report.markdown.includes("**Not checked**")).length,
    exact: outcomes.filter(({ excused, wrong }) => excused.length + wrong.length === 0).length,
    objects: { added: sum("added"), deleted: sum("deleted"), excused: sum("excused"), wrong: sum("wrong") },
    deletedUnreported: outcomes.flatMap(({ excused }) => excused.filter((text) => text.includes("was deleted"))),
  };
  console.log(`From seed ${firstSeed}: ${JSON.stringify(figures, null, 2)}`);
});

test.each(rounds.map((round) => [round[0], round.at(-1), round] as const))(
  "for seeds %d to %d, the report has what Flux adds and deletes after the merge",
  async (first, _last, round) => {
    const played = await judgeRequests(world, library, {
      seeds: round,
      isBehindTip: Math.floor(first / PER_ROUND) % 2 === 0,
    });
    outcomes.push(...played);
    const texts = played
      .filter(({ wrong }) => wrong.length > 0)
      .map((outcome) => [...outcome.wrong, outcome.report.markdown, describeCase(outcome.case)].join("\n"));
    if (texts.length > 0) throw new Error(texts.join("\n\n"));
  },
  1_200_000,
);

test("many requests were stale, many deleted something, and most reports needed no excuse", () => {
  expect(outcomes).toHaveLength(count);
  expect(outcomes.filter(({ isStale }) => isStale).length).toBeGreaterThanOrEqual(0.25 * count);
  expect(outcomes.filter(({ deleted }) => deleted.length > 0).length).toBeGreaterThanOrEqual(0.25 * count);
  expect(outcomes.filter(({ excused }) => excused.length === 0).length).toBeGreaterThan(0.5 * count);
});
