import type { Repository } from "../../../git/repository";
import { Tree } from "../../../git/tree";
import { Failure } from "../../../lib/failure";
import type { Reference } from "../../model/reference";
import { highestTags } from "../../model/semver";
import type { ManagedFiles } from "../../render/managed-files";
import { changesToAdd } from "./changes";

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

export interface ResolvedTag {
  readonly tag?: Tag;
  /** Set when the tag holds our files. Flux would undo or prune itself on any other. */
  readonly usable?: { readonly revision: string; readonly tree: Tree };
}

export async function resolveTag(repository: Repository, ref: TagReference, files: ManagedFiles): Promise<ResolvedTag> {
  const tag = await findTag(repository, ref);
  if (!tag) return {};
  const tree = new Tree(repository, tag.commit);
  if (Object.keys(await changesToAdd(tree, files)).length > 0) return { tag };
  return { tag, usable: { revision: `${tag.name}@sha1:${tag.commit}`, tree } };
}

/** `tag` is the one that matches now, and lacks our files. */
export function awaitingTag(ref: TagReference, tag: Tag | undefined, commit: string): Failure {
  const wanted = ref.tag ?? `a version in ${ref.semver ?? ""}${tag ? ` above ${tag.name}` : ""}`;
  const mustMove = tag !== undefined && ref.tag !== undefined;
  return new Failure({
    code: "awaiting-tag",
    cause: mustMove ? `move the tag ${wanted} to commit ${commit}` : `tag commit ${commit} as ${wanted}`,
    evidence: tag && [`${tag.name} is at ${tag.commit}, which lacks Flux's files as the arguments describe them.`],
    remedy: `Push that tag${mustMove ? ", or set sync.ref.tag to a new one" : ""}, and run \`pulumi up\` again.`,
    retryForSeconds: Infinity,
  });
}
