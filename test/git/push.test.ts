import { bootstrap, OUR_FILES, useGitServer } from "../support/git";

const git = useGitServer();

test.each([0, 20])(
  "a pushBranch that was merged %i commits before a revert starts again from the tip",
  async (count) => {
    const { repo, endpoint } = await git.create();
    const propose = () => bootstrap(endpoint, { pushBranch: "flux" });
    await propose();
    await repo.merge("flux");
    for (let index = 0; index < count; index++) await repo.commit({ "count.txt": `${index}` });
    const revert = await repo.commit(Object.fromEntries(OUR_FILES.map((path) => [path, null])));

    const proposed = await propose();
    expect(await repo.git(["rev-parse", `${proposed.commit}^`])).toContain(revert);
    expect(await propose()).toEqual(proposed);
    const merge = await repo.merge("flux");
    expect(await propose()).toEqual({ state: "found", commit: merge });
  },
);
