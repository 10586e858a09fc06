import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Repository } from "../../../sandbox";
import { PATH, type World } from "../world";
import { type Case, generateCase } from "./case";
import { commitCases } from "./commit";
import { changeByHand, liveObjectsOf, ownerOf } from "./cases-in-cluster";
import { caseOf } from "./layout";
import type { LiveObject } from "./live-objects";
import type { Rendered } from "./render";
import { parseReport, type RequestReport } from "./request-report";
import { failsForGood, settle } from "./settle";

export interface RequestOutcome {
  case: Case;
  isStale: boolean;
  report: RequestReport;
  /** What Flux did. */
  added: string[];
  deleted: string[];
  /** Where the report differs from that, and what is only excused because the report lists it as not checked. */
  wrong: string[];
  excused: string[];
}

/**
 * Makes one request for each seed and previews it. Then it merges them all, since no two touch the same object, and sees
 * what the real controllers do. With `isBehindTip`, Flux has not fetched the tip when the previews run.
 */
export async function judgeRequests(
  world: World,
  library: Repository,
  { seeds, isBehindTip }: { seeds: number[]; isBehindTip: boolean },
): Promise<RequestOutcome[]> {
  const { repository, cluster } = world;
  const circumstances = { libraryUrl: library.sshUrl, changesBranch: true, changesStack: false, destructive: 0.6 };
  const cases = seeds.map((seed) =>
    generateCase(seed, { ...circumstances, paths: [PATH, PATH], isBehindTip: seed % 2 === 0 }),
  );
  const commit = async (branch: string, stateOf: (one: Case) => Rendered) => {
    await commitCases(repository, library, branch, cases.map(stateOf));
    return (await repository.head(branch))!;
  };
  const settled = async () => {
    const revision = `main@sha1:${await repository.head()}`;
    await settle(cluster, revision, new Set(cases.map(({ name }) => name)), { reconcileAll: true });
    return liveObjectsOf(cluster, cases);
  };

  const base = await commit("main", ({ before }) => before);
  for (const object of cases.flatMap(({ before }) => before.byHand)) await cluster.apply(object);
  await settled();
  await changeByHand(cluster, cases);
  const tip = await commit("main", ({ tip }) => tip);
  if (!isBehindTip) await settled();

  const previews: Pick<RequestOutcome, "case" | "isStale" | "report">[] = [];
  const file = join(world.stack.dir, "report.md");
  for (const one of cases) {
    const stale = one.seed % 3 === 0 ? undefined : withoutTip(one);
    await repository.git(["branch", one.name, stale ? base : tip]);
    await commit(one.name, (other) => (other === one ? (stale ?? one.after) : stale ? other.before : other.tip));
    await world.set({ previewRef: one.name, previewReportFile: file });
    await rm(file, { force: true });
    const { ok, output } = await world.stack.preview();
    const markdown = await readFile(file, "utf8").catch(() => Promise.reject(new Error(output)));
    const report = parseReport(markdown);
    const needsConsent = report.deleted.some((id) => !/-generated(-v\d)?-\w{10}$/.test(id));
    if (needsConsent) expect(markdown).toContain("[prune]");
    expect([one.seed, ok]).toEqual([one.seed, !markdown.includes("**Errors**")]);
    previews.push({ case: one, isStale: stale !== undefined, report });
  }

  const before = await settled();
  for (const { name } of cases) await repository.merge(name);
  const after = await settled();
  return previews.map((preview) => {
    const ofCase = (objects: LiveObject[]) => objects.filter(({ id }) => caseOf(id) === preview.case.name);
    return { ...preview, ...compare(preview.report, ofCase(before), ofCase(after)) };
  });
}

/** The request's own change on the files from before the tip, unless both change one file. */
function withoutTip({ before, tip, after }: Case): Rendered | undefined {
  const changed = (a: Rendered, b: Rendered) =>
    Object.keys({ ...a.files, ...b.files }).filter((path) => !isDeepStrictEqual(a.files[path], b.files[path]));
  const own = changed(tip, after);
  const folders = (paths: string[]) => paths.map((path) => path.replace(/\/[^/]*$/, ""));
  // Git would carry a new file along with a folder that the other side has renamed.
  const movesFolder = [...own, ...changed(before, tip)].some((path) => /-(moved|copy)\//.test(path));
  const shared = (movesFolder ? folders(own) : own).filter((path) =>
    (movesFolder ? folders(changed(before, tip)) : changed(before, tip)).some(
      (other) => other.startsWith(path) || path.startsWith(other),
    ),
  );
  if (shared.length > 0 || before.submodules.length > 0) return undefined;
  const files = Object.entries({
    ...before.files,
    ...Object.fromEntries(own.map((path) => [path, after.files[path]])),
  });
  return { ...before, files: Object.fromEntries(files.filter(([, content]) => content !== undefined)) };
}

function compare(report: RequestReport, before: LiveObject[], after: LiveObject[]) {
  const ids = (objects: LiveObject[]) => objects.map(({ id }) => id);
  const added = ids(after).filter((id) => !ids(before).includes(id));
  const deleted = ids(before.filter(({ metadata }) => !after.some((one) => one.metadata.uid === metadata.uid)));
  // The report hides the value of a Secret in a name.
  const withValue = (shown: string) =>
    ids([...before, ...after]).find((id) => id.replace(/production|staging|proof/g, "[secret]") === shown) ?? shown;
  const isListed = (id: string) =>
    report.notChecked
      .map(withValue)
      .some((entry) => entry === id || (entry.includes("${") && id.startsWith(entry.split("${")[0])));
  const isInDoubt = (id: string, depth = 0): boolean => {
    const objects = [...before, ...after].filter((object) => object.id === id);
    const owners = objects.map((object) => ownerOf(object, "Kustomization"));
    if (isListed(id) || objects.some((object) => isListed(ownerOf(object, "HelmRelease")))) return true;
    return depth < 5 && owners.some((owner) => report.unchecked.includes(owner) || isInDoubt(owner, depth + 1));
  };
  const differences = (what: string, predicted: string[], actual: string[]) => [
    ...predicted.filter((id) => !actual.includes(id)).map((id) => ({ id, text: `${id} was not ${what}` })),
    ...actual
      .filter((id) => !predicted.includes(id))
      .map((id) => ({ id, text: `${id} was ${what}, and not reported` })),
  ];
  const failing = (objects: LiveObject[]) =>
    ids(objects.filter((one) => one.id.startsWith("Kustomization/") && failsForGood(one)));
  const all = [
    ...differences("added", report.added.map(withValue), added),
    ...differences("deleted", report.deleted.map(withValue), deleted),
    ...differences(
      "broken",
      report.broken,
      failing(after).filter((id) => !failing(before).includes(id)),
    ),
  ];
  const [excused, wrong] = [true, false].map((doubt) =>
    all.filter(({ id }) => isInDoubt(id) === doubt).map(({ text }) => text),
  );
  return { added, deleted, excused, wrong };
}
