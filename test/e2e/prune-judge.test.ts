import { Judge, type Round } from "../support/prune-judge/judge";
import { describeOutcome, isHarmless, isRefused, type Outcome, totals } from "../support/prune-judge/outcome";
import { World } from "../support/world";

// `npm run test:prune` judges many more changes. Each has a seed of its own, counted up from PRUNE_SEED.
const firstSeed = Number(process.env.PRUNE_SEED ?? 1);
const count = Number(process.env.PRUNE_CHANGES ?? 15);
const countWithoutProof = Number(process.env.PRUNE_CHANGES_WITHOUT_PROOF ?? Math.ceil(count / 3));
const CASES_PER_ROUND = 50;

/** The rounds take these in turn. The seed chooses the first, so that a round can be repeated alone. */
const CIRCUMSTANCES: Omit<Round, "seeds">[] = [
  { changesBranch: true, isBehindTip: true, changesPath: true },
  { changesBranch: true, after: "a failure" },
  { changesBranch: false, isBehindTip: true },
  { changesBranch: true, isBehindTip: true, after: "a kill at the commit" },
  { changesBranch: true, changesPath: true, after: "a kill at the gate" },
  { changesBranch: true, after: "a failure and a revert" },
];

function roundsOf(first: number, size: number, circumstances: (seed: number) => Omit<Round, "seeds">): Round[] {
  const seeds = Array.from({ length: size }, (_, index) => first + index);
  return seeds
    .filter((_, index) => index % CASES_PER_ROUND === 0)
    .map((seed) => ({ seeds: seeds.slice(seed - first, seed - first + CASES_PER_ROUND), ...circumstances(seed) }));
}

const rounds = [
  ...roundsOf(firstSeed, count, (seed) => CIRCUMSTANCES[Math.floor(seed / CASES_PER_ROUND) % CIRCUMSTANCES.length]!),
  ...roundsOf(firstSeed + count, countWithoutProof, () => ({ changesBranch: true, withoutProof: true })),
];

const world = World.shared({}, { cluster: { helmController: true } });
const outcomes: Outcome[] = [];
const outcomesWithoutProof: Outcome[] = [];
let judge: Judge;

beforeAll(async () => {
  judge = await Judge.bootstrap(world);
});

afterAll(() => {
  const figures = { withProof: totals(outcomes), withoutProof: totals(outcomesWithoutProof) };
  const refused = outcomes.filter((outcome) => isHarmless(outcome) && isRefused(outcome));
  const lines = refused.map(({ case: { seed, changes } }) => `Seed ${seed} was refused in vain: ${changes.join("; ")}`);
  console.log([`From seed ${firstSeed}: ${JSON.stringify(figures, null, 2)}`, ...lines].join("\n"));
});

test.each(rounds.map(({ seeds, ...rest }) => [seeds[0], seeds.at(-1), rest, seeds] as const))(
  "seeds %d to %d lose no object without consent, and leave no guard: %j",
  async (_first, _last, circumstances, seeds) => {
    const played = await judge.play({ seeds, ...circumstances });
    (circumstances.withoutProof ? outcomesWithoutProof : outcomes).push(...played);
    const losses = played.filter(({ lost }) => lost.length > 0);
    if (losses.length > 0) throw new Error(`Losses:\n\n${losses.map(describeOutcome).join("\n")}`);
  },
  1_200_000,
);

test("at most 2% of the harmless changes are refused or fail", () => {
  expect(outcomes).toHaveLength(count);
  const harmless = outcomes.filter(isHarmless);
  const refused = harmless.filter(isRefused);
  if (refused.length > 0.02 * harmless.length)
    throw new Error(`Refused:\n\n${refused.map(describeOutcome).join("\n")}`);
});

test("many changes were destructive and many harmless, and without the proof the guard stopped the destructive ones", () => {
  const { destructive, harmless } = totals(outcomes);
  expect(destructive).toBeGreaterThanOrEqual(0.2 * count);
  expect(harmless).toBeGreaterThanOrEqual(0.2 * count);
  const withoutProof = totals(outcomesWithoutProof);
  expect(withoutProof.destructive).toBeGreaterThanOrEqual(0.5 * countWithoutProof);
  expect(withoutProof.refusedByGuard).toBeGreaterThanOrEqual(withoutProof.destructive);
});
