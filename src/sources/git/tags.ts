import { describeReference, type Reference } from "../../flux/model/reference";
import { highestTags } from "../../flux/model/semver";
import type { ManagedFiles } from "../../flux/render/managed-files";
import type { Repository } from "../../git/repository";
import { Tree } from "../../git/tree";
import { Failure } from "../../lib/failure";
import { checkContents } from "../contents";
import type { SourceState } from "../source";

export type TagReference = Pick<Reference, "tag" | "semver">;

export interface Tag {
  readonly name: string;
  readonly commit: string;
}

/** The tag that source-controller would check out, or `undefined` when none matches. */
export async function findTag(repository: Repository, { tag = "", semver }: TagReference): Promise<Tag | undefined> {
  const found: (Tag & { time: number })[] = [];
  for (const name of semver === undefined ? [tag] : highestTags(await repository.tags(), semver)) {
    const commit = await repository.fetchRef(`refs/tags/${name}`);
    if (commit === undefined) continue;
    found.push({ name, commit, time: Number(await repository.text(["log", "-1", "--format=%ct", commit])) });
  }
  // Of several tags for one version, the one on the latest commit wins.
  return found.sort((a, b) => a.time - b.time).at(-1);
}

export async function requireTag(repository: Repository, ref: TagReference): Promise<Tag> {
  const tag = await findTag(repository, ref);
  if (tag) return tag;
  throw new Failure({
    code: "missing-tag",
    cause: `the repository has nothing for the ${describeReference(ref)}`,
    remedy: "Push such a tag, or correct sync.ref.",
    // The same stack may be about to push it.
    retryForSeconds: Infinity,
  });
}

export const revisionOf = ({ name, commit }: Tag): string => `${name}@sha1:${commit}`;

export async function readTag(repository: Repository, ref: TagReference, files: ManagedFiles): Promise<SourceState> {
  const tag = await requireTag(repository, ref);
  const revision = revisionOf(tag);
  const warnings = await checkContents("tag", revision, new Tree(repository, tag.commit), files);
  if (files.rootResources) warnings.push("rootResources has no effect with sync.ref, since nothing is committed.");
  return { changes: [], revision, warnings };
}
