import { type Repository, SKIP_CHECKPOINTS } from "../../../sandbox";
import { expectNoGuard, killUpdate, PROOF_PASSES } from "../guard";
import { expectRun, type World } from "../world";
import { type Case, generateCase } from "./case";
import { bootstrapForCases, changeByHand, CONCURRENT, liveObjectsOf, ownerOf, PATHS } from "./cases-in-cluster";
import { commitCases } from "./commit";
import { caseOf } from "./layout";
import type { LiveObject } from "./live-objects";
import type { Outcome } from "./outcome";
import { failsForGood, settle } from "./settle";
import { parseVerdict, type Verdict } from "./verdict";

/** What all cases of one update go through. */
export interface Round {
  seeds: number[];
  changesBranch: boolean;
  changesPath?: boolean;
  isBehindTip?: boolean;
  /** An update that precedes the judged one: killed at one of its steps, or failed by the guard and perhaps reverted. */
  after?: "a kill at the commit" | "a kill at the gate" | "a failure" | "a failure and a revert";
  /** The proof passes every change, so that only the guard is left. */
  withoutProof?: boolean;
}

/** Makes generated changes, consents to just what each refusal asks for, and sees what the real controllers delete. */
export class Judge {
  private cases: Case[] = [];

  private constructor(
    private readonly world: World,
    private readonly library: Repository,
  ) {}

  static async bootstrap(world: World): Promise<Judge> {
    return new Judge(world, await bootstrapForCases(world));
  }

  async play(round: Round): Promise<Outcome[]> {
    const { world } = this;
    const former = world.args;
    const changes = await this.prepare(round);
    const before = await this.liveObjects();
    await this.precede(round, changes, former, before);

    const verdicts: Verdict[] = [];
    const refusedByProof: string[] = [];
    for (let isGreen = false; !isGreen;) {
      const allowPrune = verdicts.flatMap((verdict) => verdict.allowPrune);
      await world.set({ ...changes, allowPrune }, { before: round.withoutProof ? PROOF_PASSES : "" });
      const result = await world.stack.run(["up", "--yes", "--skip-preview"], { env: SKIP_CHECKPOINTS });
      const verdict = parseVerdict(result.output);
      const isNew = verdict.allowPrune.some((entry) => !allowPrune.includes(entry));
      isGreen = !(isNew && !result.ok);
      expectRun(result, isGreen);
      if (isGreen) break;
      // Consent comes too late for an object that a failed update has lost.
      expect(await this.lost(before, verdicts)).toEqual([]);
      if (!result.output.includes("Raised the guard")) refusedByProof.push(...verdict.allowPrune);
      verdicts.push(verdict);
    }
    await expectNoGuard(world);
    await world.expectSynced();
    await this.settle({ reconcileAll: true });
    await world.set({ allowPrune: undefined });

    const [lost, after] = [await this.lost(before, verdicts), await this.liveObjects()];
    const deleted = before.map(({ id }) => id).filter((id) => !after.some((object) => object.id === id));
    const refused = verdicts.flatMap((verdict) => verdict.allowPrune);
    const broken = after.filter((object) => object.id.startsWith("Kustomization/") && failsForGood(object));
    // Such an object would count for no case.
    expect([...deleted, ...lost, ...refused].filter((id) => !this.isOfCase(id))).toEqual([]);
    return this.cases.map((one) => {
      const ofCase = (ids: string[]) => ids.filter((id) => caseOf(id) === one.name);
      return {
        case: one,
        refusedByProof: ofCase(refusedByProof),
        refusedByGuard: ofCase(refused.filter((id) => !refusedByProof.includes(id))),
        deleted: ofCase(deleted),
        lost: ofCase(lost),
        isBroken: ofCase(broken.map(({ id }) => id)).length > 0,
      };
    });
  }

  /** Replaces the cases on the tracked branch, and has Flux apply them. Returns the arguments that make the changes. */
  private async prepare({ seeds, changesBranch, changesPath, isBehindTip = false, withoutProof }: Round) {
    const { repository, cluster, args } = this.world;
    const path = changesPath ? PATHS.find((other) => other !== args.path)! : args.path;
    const circumstances = { libraryUrl: this.library.sshUrl, changesBranch, isBehindTip };
    this.cases = seeds.map((seed) =>
      generateCase(seed, { ...circumstances, paths: [args.path, path], destructive: withoutProof ? 1 : 0.4 }),
    );
    const commit = (branch: string, state: "before" | "tip" | "after") =>
      commitCases(
        repository,
        this.library,
        branch,
        this.cases.map((one) => one[state]),
      );

    await commit(args.branch, "before");
    for (const object of this.cases.flatMap(({ before }) => before.byHand)) await cluster.apply(object);
    await this.settle();
    await changeByHand(cluster, this.cases);
    if (isBehindTip) await commit(args.branch, "tip");

    const branch = changesBranch ? `seed-${seeds[0]}` : args.branch;
    if (changesBranch) {
      await repository.git(["branch", branch, args.branch]);
      await commit(branch, "after");
    }
    const stacks = this.cases.map(({ after }) => after.stack);
    const variables = stacks.flatMap((stack) => Object.entries(stack.variables));
    const rootPatches = [{ op: "add", path: "/spec/patches", value: stacks.flatMap((stack) => stack.patches) }];
    return {
      branch,
      path,
      sync: { ...args.sync, ignore: stacks.flatMap((stack) => stack.ignore) },
      patches: [CONCURRENT, { target: { kind: "Kustomization" }, patch: JSON.stringify(rootPatches) }],
      variables: { ...args.variables, values: { unused: "x", ...Object.fromEntries(variables) } },
    };
  }

  /** The earlier update has no consent and no proof, so it goes as far as the guard lets it. */
  private async precede({ after }: Round, changes: object, former: object, before: LiveObject[]): Promise<void> {
    if (!after) return;
    const { world } = this;
    await world.set(changes, { before: PROOF_PASSES });
    if (after === "a kill at the commit") await killUpdate(world, /flux-commit updated/);
    else if (after === "a kill at the gate") await killUpdate(world, /Waiting for Flux to sync: Kustomization/);
    else expect(await world.upFails()).toContain("[prune] Flux tried to delete");
    if (after === "a failure and a revert") {
      await world.set(former);
      await world.up();
      await expectNoGuard(world);
      await this.settle({ reconcileAll: true });
    }
    expect(await this.lost(before, [])).toEqual([]);
  }

  /** The objects whose UIDs are gone, apart from those that the `verdicts` have told the user about. */
  private async lost(before: LiveObject[], verdicts: Verdict[]): Promise<string[]> {
    const remaining = new Set((await this.liveObjects()).map(({ metadata }) => metadata.uid));
    const listed = verdicts.flatMap((verdict) => verdict.listed);
    const unchecked = verdicts.flatMap((verdict) => verdict.unchecked);
    const isUnchecked = (object?: LiveObject): boolean => {
      const owner = object && ownerOf(object, "Kustomization");
      if (owner === undefined || owner === object?.id) return false;
      return unchecked.includes(owner) || isUnchecked(before.find(({ id }) => id === owner));
    };
    const hasConsent = (object?: LiveObject): boolean =>
      object !== undefined &&
      (listed.includes(object.id) ||
        isUnchecked(object) ||
        hasConsent(before.find(({ id }) => id === ownerOf(object, "HelmRelease"))));
    return before.filter((object) => !remaining.has(object.metadata.uid) && !hasConsent(object)).map(({ id }) => id);
  }

  private liveObjects() {
    return liveObjectsOf(this.world.cluster, this.cases);
  }

  private isOfCase(id: string): boolean {
    return this.cases.some(({ name }) => name === caseOf(id));
  }

  private async settle(options?: { reconcileAll: boolean }): Promise<void> {
    const { repository, cluster, args } = this.world;
    const revision = `${args.branch}@sha1:${await repository.head(args.branch)}`;
    await settle(cluster, revision, new Set(this.cases.map(({ name }) => name)), options);
  }
}
