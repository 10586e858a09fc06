import { isHelmRelease, isKustomization } from "../flux/model/kinds";
import { cached } from "../lib/batch";
import { dependenciesOf, type Deployed, isOwner, lineageOf, treeOf } from "./deployed";
import { STAGE, stageOf } from "./stages";

/** The objects of one Kustomization in one stage. A Kustomization or a HelmRelease is a group of its own. */
interface Group {
  readonly owner: Deployed;
  readonly stage: number;
  readonly objects: Deployed[];
}

/** The objects to delete now, side by side. The result is empty when only `kept` objects are left. */
export function nextToDelete(root: Deployed, kept: ReadonlyMap<Deployed, string>): Deployed[] {
  const remaining = treeOf(root).filter((object) => isOursToDelete(object, kept));
  const last = remaining.filter((object) => stageOf(object) === STAGE.namespacesAndCrds);
  // Only its inventory tells a later run about a Kustomization's namespaces and CRDs.
  const postponed = new Set(last.flatMap(lineageOf).filter(({ live }) => !isHelmRelease(live)));
  const groups = groupsOf(remaining.filter((object) => !postponed.has(object)));
  return groups.length > 0 ? firstGroups(groups).flatMap(({ objects }) => objects) : last;
}

function isOursToDelete(object: Deployed, kept: ReadonlyMap<Deployed, string>): boolean {
  const { live, owner } = object;
  if (!owner || kept.has(object)) return false;
  if (isKustomization(live)) return !treeOf(object).some((descendant) => kept.has(descendant));
  // Helm deletes the other objects of a chart.
  return isHelmRelease(live) || isKustomization(owner.live);
}

function groupsOf(objects: readonly Deployed[]): Group[] {
  const groups = new Map<string, Group>();
  for (const object of objects) {
    const [owner, stage] = [isOwner(object) ? object : (object.owner ?? object), stageOf(object)];
    cached(groups, `${owner.live.metadata.uid ?? ""} ${stage}`, () => ({ owner, stage, objects: [] })).objects.push(
      object,
    );
  }
  return [...groups.values()];
}

/**
 * Nothing says which controller serves an object, so the stages apply across Kustomizations too. A group is deleted
 * ahead of its stage only when `dependsOn` puts the group before an earlier stage.
 */
function firstGroups(groups: readonly Group[]): Group[] {
  const precedes = precedence();
  const ready = groups.filter((group) => !groups.some((other) => precedes(other, group)));
  const earliestStageHeldUp = (group: Group): number =>
    Math.min(group.stage, ...groups.filter((other) => precedes(group, other)).map(({ stage }) => stage));
  return lowest(lowest(ready.length > 0 ? ready : groups, earliestStageHeldUp), ({ stage }) => stage);
}

function precedence(): (first: Group, second: Group) => boolean {
  const dependencies = new Map<Deployed, Set<Deployed>>();
  const needs = ({ owner }: Group, other: Group): boolean =>
    cached(dependencies, owner, () => dependenciesOf(owner)).has(other.owner);
  const isNestedIn = ({ owner }: Group, other: Group): boolean => lineageOf(owner).includes(other.owner);
  return (first, second) => {
    if (first.owner === second.owner) return first.stage < second.stage;
    if (isNestedIn(first, second)) {
      // A parent's Service or claim may be served by a controller that one of its children has deployed.
      return second.stage >= STAGE.controllers || isHelmRelease(second.owner.live) || needs(first, second);
    }
    return needs(first, second) && !needs(second, first) && !isNestedIn(second, first);
  };
}

function lowest(groups: readonly Group[], rank: (group: Group) => number): Group[] {
  const ranks = groups.map(rank);
  const minimum = Math.min(...ranks);
  return groups.filter((_, index) => ranks[index] === minimum);
}
