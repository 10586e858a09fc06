import { changedFields, isModelled } from "../flux/build/specs";
import { buildsFrom } from "../flux/model/install-ref";
import { inventoryEntries } from "../flux/model/inventory";
import type { FluxObject } from "../flux/model/kinds";
import { currentReady } from "../flux/model/status";
import { canonicalJson } from "../lib/json";
import { hasUnknown } from "../lib/unknown";
import { type Build, builder, locationOf, type ProofReader } from "./build";
import { causesOf } from "./causes";
import type { BuildSettings, ClusterModel } from "./cluster-model";
import { judge, reproduces, unverifiable, type Verdict } from "./verdict";

const PRUNES_NOTHING: Verdict = { pruned: [], causes: [] };

/** Compares a Kustomization's final state with its present one, and reads and builds only what the verdict needs. */
export class Checker {
  private readonly build: ReturnType<typeof builder>;

  constructor(private readonly reader: ProofReader) {
    this.build = builder(reader);
  }

  async check(model: ClusterModel, object: FluxObject): Promise<Verdict> {
    const final = model.finalSettings(object);
    if (hasUnknownInputs(final)) return unverifiable("its spec or its source depends on a value that is not known");
    const [verdict, hasStatesBetween] = await Promise.all([
      this.compare(model, object),
      this.hasStatesBetween(model, final),
    ]);
    return { ...verdict, hasStatesBetween };
  }

  private async compare(model: ClusterModel, object: FluxObject, revision?: string): Promise<Verdict> {
    const final = model.finalSettings(object, revision);
    const live = model.live.get(final.id);
    const present = live && model.presentSettings(live);
    if (isSameBuild(present, final)) return PRUNES_NOTHING;
    if (!final.artifact) return unverifiable("its source does not exist");
    const field = present && changedFields(present.spec, final.spec).find((name) => !isModelled(name));
    if (field !== undefined) return unverifiable(`its spec.${field} changes, and we do not know what that field does`);

    const builds = await this.buildBoth(present, final);
    if (builds === "unchanged" || !builds.after) return PRUNES_NOTHING;
    const { before: current, after: built } = builds;
    const inventory = inventoryEntries(live);
    // There is nothing to prune, but what the Kustomization applies may change other Kustomizations.
    if (!live || !present || inventory.length === 0)
      return { ...PRUNES_NOTHING, changes: built.objects?.map((manifest) => [undefined, manifest]) };

    // When somebody else's commit has broken the tip, our change is checked on the revision that Flux has applied.
    const applied = appliedRevision(model, live);
    const tipIsBroken = !built.objects && current && !current.objects && model.own.before.revision === undefined;
    if (tipIsBroken && revision === undefined && applied !== undefined) return this.compare(model, object, applied);

    const isSettled = currentReady(live).ready === true && !live.spec?.suspend;
    const sameSettings = hasSameSettings(present, final);
    const verdict = judge(inventory, await this.buildApplied(model, live, current), built, { sameSettings, isSettled });
    // What a Kustomization drops without pruning stays in the cluster.
    const changes = verdict.changes?.filter(([, manifest]) => manifest ?? final.spec.prune);
    return { ...verdict, changes, causes: causesOf(present, final, current?.inputs, built.inputs) };
  }

  /** Builds with the present and with the final settings, unless both read the same inputs in the same way. */
  async buildBoth(
    present: BuildSettings | undefined,
    final: BuildSettings,
  ): Promise<"unchanged" | { before?: Build; after?: Build }> {
    if (isSameBuild(present, final)) return "unchanged";
    const after = locationOf(final);
    if (!after) return {};
    const before = present && hasSameSettings(present, final) ? locationOf(present) : undefined;
    const inputs = await this.reader.compare({ before, after });
    if (inputs === "unchanged") return inputs;
    const [built, current] = await Promise.all([
      this.build(final, inputs.after),
      present && (inputs.before ? this.build(present, inputs.before) : this.readAndBuild(present)),
    ]);
    return { before: current, after: built };
  }

  /** Flux gets a new spec, new variables and new files one at a time, in any order. */
  private async hasStatesBetween(model: ClusterModel, final: BuildSettings): Promise<boolean> {
    const live = model.live.get(final.id);
    if (!live || inventoryEntries(live).length === 0) return false;
    const present = model.presentSettings(live, appliedRevision(model, live));
    const count = countChanges(present, final);
    if (count !== 1) return count > 1;
    const comparisons = [present, final].map(async (settings) => {
      const [before, after] = [present, final].map(({ artifact }) => locationOf({ ...settings, artifact }));
      return before && after && this.reader.compare({ before, after });
    });
    return (await Promise.all(comparisons)).some((result) => result !== "unchanged");
  }

  /** The build that should give the live inventory. Flux may not have applied the tip yet, or may fail on it. */
  private async buildApplied(model: ClusterModel, live: FluxObject, current?: Build): Promise<Build | undefined> {
    const inventory = inventoryEntries(live);
    const givesInventory = (build: Build): boolean => reproduces(build, inventory);
    const { lastAppliedRevision, lastAttemptedRevision } = live.status ?? {};
    const isOurs = buildsFrom(live, model.own.install.source);
    const builds = current ? [current] : [];
    for (const revision of isOurs ? new Set([lastAppliedRevision, lastAttemptedRevision]) : []) {
      if (revision === undefined || builds.some(givesInventory)) continue;
      const build = await this.readAndBuild(model.presentSettings(live, revision));
      if (build) builds.push(build);
    }
    const readable = builds.filter(({ inputs }) => inputs?.unreadable[0]?.target !== ".");
    return readable.find(givesInventory) ?? readable[0];
  }

  async readAndBuild(settings: BuildSettings): Promise<Build | undefined> {
    const after = locationOf(settings);
    const inputs = after && (await this.reader.compare({ after }));
    return inputs && inputs !== "unchanged" ? this.build(settings, inputs.after) : undefined;
  }
}

function appliedRevision(model: ClusterModel, live: FluxObject): string | undefined {
  return buildsFrom(live, model.own.install.source) ? live.status?.lastAppliedRevision : undefined;
}

/** Unknown values in `postBuild.substitute` do not count, because the build finds out whether a name depends on them. */
function hasUnknownInputs({ spec, artifact }: BuildSettings): boolean {
  return hasUnknown([{ ...spec, postBuild: spec.postBuild?.substituteFrom }, artifact]);
}

export function hasSameSettings(present: BuildSettings, final: BuildSettings): boolean {
  return countChanges(present, final) === 0;
}

function isSameBuild(present: BuildSettings | undefined, final: BuildSettings): boolean {
  if (!present || !hasSameSettings(present, final)) return false;
  return canonicalJson([locationOf(present)]) === canonicalJson([locationOf(final)]);
}

/** The spec counts once, and so does each ConfigMap or Secret of variables. */
function countChanges(present: BuildSettings, final: BuildSettings): number {
  const variables = final.variables.filter((contents) => contents !== "live");
  return variables.length + Math.min(1, changedFields(present.spec, final.spec).length);
}
