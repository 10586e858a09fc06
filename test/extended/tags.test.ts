import { FOLDER, PATH, World } from "../support/world";

describe("an install of the flux CLI whose gotk-sync.yaml names a tag by hand", () => {
  const world = World.shared();

  test("is refused without sync.ref, and adopted with it", async () => {
    const { username, token } = world.git;
    const login = ["--token-auth", `--username=${username}`, `--password=${token}`, "--allow-insecure-http"];
    const target = [
      `--url=${world.repository.httpUrl}`,
      `--path=${PATH}`,
      "--components=source-controller,kustomize-controller",
    ];
    expect((await world.sandbox.flux(["bootstrap", "git", "--silent", ...target, ...login])).ok).toBe(true);
    const sync = (await world.repository.read(`${FOLDER}/gotk-sync.yaml`))!;
    const pinned = await world.repository.commit({
      [`${FOLDER}/gotk-sync.yaml`]: sync.replace("branch: main", "tag: prod"),
    });
    await world.repository.tag("prod");
    await world.reconcile(`prod@sha1:${pinned}`);
    await world.expectApp();

    const git = { url: world.repository.httpUrl, http: { username, password: token, allowInsecure: true } };
    await world.set({ github: undefined, git, components: ["source-controller", "kustomize-controller"] });
    expect(await world.upFails()).toMatch(/\[overlay-conflict\][^]*sync\.ref/);

    await world.set({ sync: { ref: { tag: "prod" } } });
    await world.up();
    expect([await world.applied(), await world.repository.head()]).toEqual([`prod@sha1:${pinned}`, pinned]);
    await world.expectClean();
  });
});
