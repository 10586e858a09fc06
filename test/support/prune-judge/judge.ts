import { type Repository, SKIP_CHECKPOINTS } from "../../../sandbox";
import { expectNoGuard, killUpdate, PROOF_PASSES } from "../guard";
import { APP, expectRun, PATH, type World } from "../world";
import { type Case, generateCase } from "./case";
import { commitCases } from "./commit";
import { caseOf, SHARED_NAMESPACES } from "./layout";
import { listKind, listObjects, type LiveObject } from "./live-objects";
import type { Outcome } from "./outcome";
import { CHART } from "./render";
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

const PATHS = [PATH, "clusters/other"];

const CONCURRENT = {
  target: { kind: "Deployment", name: "kustomize-controller" },
  patch: JSON.stringify([{ op: "add", path: "/spec/template/spec/containers/0/args/-", value: "--concurrent=12" }]),
};

/** Makes generated changes, consents to just what each refusal asks for, and sees what the real controllers delete. */
export class Judge {
  private cases: Case[] = [];

  private constructor(
    private readonly world: World,
    private readonly library: Repository,
  ) {}

  static async bootstrap(world: World): Promise<Judge> {
    const library = await world.git.createRepository("library", { files: { "README.md": "Library\n" } });
    const { privateKey, publicKey } = await world.git.newKey();
    await world.repository.addDeployKey(publicKey);
    await library.addDeployKey(publicKey, { readOnly: true });

    const namespaces = SHARED_NAMESPACES.filter((name) => name !== "default")
      .map((name) => `apiVersion: v1\nkind: Namespace\nmetadata:\n  name: ${name}\n`)
      .join("---\n");
    const shared = PATHS.flatMap((path) => [
      [`${path}/namespaces.yaml`, namespaces],
      [`${path}/shop.yaml`, APP],
    ]);
    await world.repository.commit({ ...Object.fromEntries(shared), ...CHART });
    await world.set({
      github: undefined,
      git: { url: world.repository.sshUrl, ssh: { privateKey } },
      branch: "main",
      components: ["source-controller", "kustomize-controller", "helm-controller"],
      patches: [CONCURRENT],
      interval: "1h",
      timeout: "8m",
      sync: { recurseSubmodules: true },
      variables: { values: { unused: "x" }, root: false },
      allow: ["path-change"],
    });
    await world.up();
    return new Judge(world, library);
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
    await this.changeByHand();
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
    const ownerOf = ({ metadata: { labels = {} } }: LiveObject, kind: string, group: string) =>
      `${kind}/${labels[`${group}.toolkit.fluxcd.io/namespace`]}/${labels[`${group}.toolkit.fluxcd.io/name`]}`;
    const isUnchecked = (object?: LiveObject): boolean => {
      const owner = object && ownerOf(object, "Kustomization", "kustomize");
      if (owner === undefined || owner === object?.id) return false;
      return unchecked.includes(owner) || isUnchecked(before.find(({ id }) => id === owner));
    };
    const hasConsent = (object?: LiveObject): boolean =>
      object !== undefined &&
      (listed.includes(object.id) ||
        isUnchecked(object) ||
        hasConsent(before.find(({ id }) => id === ownerOf(object, "HelmRelease", "helm"))));
    return before.filter((object) => !remaining.has(object.metadata.uid) && !hasConsent(object)).map(({ id }) => id);
  }

  /** Puts an object that Flux does not know in each namespace of a case, and sets the annotations that Git lacks. */
  private async changeByHand(): Promise<void> {
    const { cluster } = this.world;
    for (const { id, metadata } of await listKind(cluster, "Namespace")) {
      if (!this.isOfCase(id)) continue;
      await cluster.apply({
        apiVersion: "v1",
        kind: "Secret",
        metadata: { name: "by-hand", namespace: metadata.name },
      });
    }
    const objects = await this.liveObjects();
    for (const { name, liveAnnotations } of this.cases.flatMap(({ annotated }) => annotated)) {
      const object = objects.find(({ metadata }) => metadata.name.includes(name));
      if (object)
        await cluster.patch(`${object.path}?fieldManager=test`, { metadata: { annotations: liveAnnotations } });
    }
  }

  /** Leaves out what is terminating, and what earlier cases have left behind. */
  private async liveObjects() {
    const objects = await listObjects(this.world.cluster);
    return objects.filter(({ id, metadata }) => !metadata.deletionTimestamp && (!caseOf(id) || this.isOfCase(id)));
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
