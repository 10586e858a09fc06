import { join } from "node:path";
import { childKustomization } from "../support/child-kustomization";
import { CHECKOUT } from "../support/consumer";
import { ociAccess, sharedRegistry } from "../support/release-sources";
import { installRelease, RELEASED_COMMITS } from "../support/released-package";
import { api, APP, configMap, expectRun, FOLDER, PATH, TWO_CONTROLLERS, World } from "../support/world";

const CHILD_OBJECT = "/api/v1/namespaces/default/configmaps/settings";
const AGE_KEY = "AGE-SECRET-KEY-1GFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPQ4EGAEX";

const VARIABLES = { values: { DOMAIN: "example.com" }, secrets: { PASSWORD: "hunter2" } };
const SETTINGS = `${configMap("settings")}data:\n  domain: \${DOMAIN}\n  password: \${PASSWORD}\n`;
const SUBSTITUTED = { domain: "example.com", password: "hunter2" };
const substituteFrom = ["ConfigMap", "Secret"].map((kind) => ({ kind, name: "cluster-variables" }));

/** Makes the stack's outputs say which package ran. */
const PROGRAM = { before: 'exports.package = require.resolve("@pulumi-gitops/flux-bootstrap");' };

/** Version 2 committed Flux's files for a tag too, and waited for a tag on that commit. */
async function upAndTag(world: World, tag: string): Promise<void> {
  const running = world.stack.start(["up", "--yes", "--skip-preview"]);
  await world.repository.tag(tag, await running.waitForOutput(/(?<=tag commit )[0-9a-f]{40}/));
  expectRun(await running.done, true);
}

/** Bootstraps with the released package, and leaves the project with the working tree's. */
async function bootstrapWith(release: string, world: World, args: object): Promise<void> {
  const uninstall = await installRelease(world.stack.dir, release);
  await world.set(args, PROGRAM);
  const tag = world.args.sync?.ref?.tag;
  await (tag ? upAndTag(world, tag) : world.up());
  expect((await world.stack.outputs()).package).toContain(join(world.stack.dir, "node_modules"));
  await uninstall();
}

/** Version 1 had a Kubernetes resource for each CRD. Those leave the state, and `observe` shows that the CRDs stay. */
const FORMER_CRD_RESOURCE = "kubernetes:apiextensions.k8s.io/v1:CustomResourceDefinition";

/** The phases have taken over from these Commands. None of them has a delete. */
const FORMER_COMMANDS =
  /\bflux-(sync-access|check-(sync-)?admission|disable-pruning|migrate-crds|record-readers|resolve-\w+|pause-source|hold|crds|apply-prerequisites|restart-controllers|remove-leftovers|remove-leftover-secrets)(\s|$)/;

const isFormer = (text: string, world: World) =>
  text.includes(FORMER_CRD_RESOURCE) ||
  FORMER_COMMANDS.test(text) ||
  (world.args.sync?.ref && text.includes("RepositoryFile"));

/** What a preview would replace or delete. A new release may add and update children. */
async function replacedOrDeleted(world: World): Promise<string[]> {
  const result = await world.stack.preview("--json");
  expect(expectRun(result, true)).not.toContain("Drift was not checked");
  return JSON.parse(result.stdout)
    .steps.filter(({ op }: any) => /replace|delete/.test(op))
    .filter(
      ({ urn, oldState }: any) => !isFormer(urn, world) || (urn.includes("kubernetes:") && !oldState.retainOnDelete),
    )
    .map(({ op, urn }: any) => `${op} ${urn.replace(/.*:(\w+)::/, "$1 ")}`);
}

describe.each(RELEASED_COMMITS)("a stack that release %s bootstrapped", (release) => {
  // The first release had no variables, shards, tags or OCI sources.
  const isFirst = release === RELEASED_COMMITS[0];

  describe(`through github with many arguments${isFirst ? "" : ", variables, shards and a tag"}`, () => {
    const files = {
      [`${PATH}/apps.yaml`]: childKustomization("apps", {
        serviceAccountName: "kustomize-controller",
        ...(!isFirst && { postBuild: { substituteFrom } }),
      }),
      "apps/settings.yaml": isFirst ? configMap("settings") : SETTINGS,
    };
    const world = World.shared(files);
    let before: Awaited<ReturnType<typeof observe>>;

    /** What an upgrade of the package must leave as it is. */
    const observe = async () => ({
      commit: (await world.stack.outputs()).commit,
      head: await world.repository.head(),
      deployKeys: await world.repository.deployKeys(),
      identity: await world.secretValue("identity"),
      childObject: (await world.get(CHILD_OBJECT)).metadata.uid,
      childData: (await world.get(CHILD_OBJECT)).data,
      pods: await world.pods(),
      crds: await world.cluster.kubectl(
        "get",
        "crds",
        "-o",
        "jsonpath={.items[*].metadata['uid', 'deletionTimestamp']}",
      ),
    });

    beforeAll(async () => {
      const { github, git } = world.viaGitHub();
      const patch = '[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--concurrent=7"}]';
      await bootstrapWith(release, world, {
        github: { ...github, keyTitle: "prod" },
        git: {
          ...git,
          authorName: "Platform",
          authorEmail: "platform@example.com",
          commitMessageAppendix: "[ci skip]",
        },
        sync: {
          rootInterval: "20m",
          retryInterval: "2m",
          ignore: ["*.md"],
          ...(!isFirst && { ref: { tag: "v1.0.0" } }),
        },
        componentsExtra: ["image-reflector-controller", "image-automation-controller"],
        registry: "registry.example.com/fluxcd",
        imagePullSecret: "pull",
        registryCredentials: { username: "robot", password: "throwaway" },
        logLevel: "debug",
        interval: "2m",
        patches: [{ patch, target: { kind: "Deployment", name: "kustomize-controller.*" } }],
        resources: { "*": { limits: { memory: "2Gi" } }, "source-controller": { requests: { cpu: "200m" } } },
        tolerationKeys: ["spot"],
        tolerations: [{ key: "dedicated", value: "infra", effect: "NoSchedule" }],
        nodeSelector: { "kubernetes.io/os": "linux" },
        serviceAccountAnnotations: { "source-controller": { "example.com/role": "reader" } },
        multitenancy: {},
        decryption: { ageKey: AGE_KEY },
        rootResources: ["shop.yaml", "apps.yaml"],
        waitFor: [{ kind: "Kustomization", name: "apps" }],
        maxRestarts: 1,
        destroy: { keepNamespace: true, deleteGitFiles: true },
        ...(!isFirst && { variables: VARIABLES, sharding: { shards: ["blue"] } }),
      });
      const pushed = await world.repository.head();
      // A commit step that did not recognise its stored output would now report this commit instead.
      await world.repository.commit({ "README.md": "Fleet\n" });
      before = await observe();
      expect(before.commit).toBe(pushed);
      if (isFirst) return;
      expect(before.childData).toEqual(SUBSTITUTED);
      expect(await world.applied()).toBe(`v1.0.0@sha1:${pushed}`);
      expect((await world.get(api.deployment("kustomize-controller-blue"))).status.availableReplicas).toBe(1);
    });

    test("previews no replace and no delete", async () => {
      expect(await replacedOrDeleted(world)).toEqual([]);
    });

    test("up commits nothing, restarts nothing and keeps the commit output", async () => {
      const output = await world.up();
      expect((await world.stack.outputs()).package).toBe(join(CHECKOUT, "dist", "index.js"));
      expect(await observe()).toEqual(before);
      const removed = output.match(/^ [+-]+ .* (replaced|deleted)\b.*/gm) ?? [];
      expect(removed.filter((line) => !isFormer(line, world))).toEqual([]);
      expect(await world.stack.export()).not.toContain(FORMER_CRD_RESOURCE);
    });

    test("the next preview is clean, with a refresh too", async () => {
      await world.expectClean();
      await world.expectClean("--refresh");
    });

    test("a deleted controller is repaired, and the others keep running", async () => {
      await world.cluster.kubectl(
        "delete",
        "deployment",
        "helm-controller",
        "-n",
        "flux-system",
        "--cascade=foreground",
      );
      const others = await world.pods();
      expect(await world.up()).toContain("flux-helm-controller replaced");
      expect((await world.get(api.deployment("helm-controller"))).status.availableReplicas).toBe(1);
      expect(await observe()).toEqual({ ...before, pods: expect.arrayContaining(others) });
    });

    test("destroy removes Flux, its files and its deploy keys, and leaves the workloads", async () => {
      await world.destroy();
      await world.expectNoFlux();
      await world.expectApp();
      expect((await world.get(CHILD_OBJECT)).metadata.uid).toBe(before.childObject);
      expect((await world.get(api.namespace())).status.phase).toBe("Active");
      expect(await world.cluster.kubectl("get", "secrets", "-n", "flux-system", "-o", "name")).toBe("");
      expect((await world.repository.files()).sort()).toEqual(
        ["README.md", `${PATH}/shop.yaml`, ...Object.keys(files)].sort(),
      );
      expect(await world.repository.deployKeys()).toEqual([]);
    });
  });

  describe("through git.url with a scanned host key", () => {
    const world = World.shared();

    beforeAll(async () => {
      await bootstrapWith(release, world, { ...(await world.viaKey()), destroy: { deleteGitFiles: true } });
    });

    test("previews no replace and no delete", async () => {
      expect(await world.stack.export()).toContain("::flux-host-keys");
      expect(await replacedOrDeleted(world)).toEqual([]);
    });

    test("a preview would show both, if children got other names or an object lost its stamp", async () => {
      await world.cluster.kubectl("annotate", "namespace", "flux-system", "flux-bootstrap/stamp-");
      await world.set({ secretName: "renamed" }, PROGRAM);
      expect(await replacedOrDeleted(world)).toEqual(
        expect.arrayContaining(["delete Secret flux-flux-system", "replace Namespace flux-flux-system"]),
      );
    });

    test("destroy runs the teardown that the release stored, which leaves the workload", async () => {
      expect(await world.repository.files()).toContain(`${FOLDER}/gotk-sync.yaml`);
      await world.destroy();
      await world.expectNoFlux();
      await world.namespaceGone();
      await world.expectApp();
      expect(await world.repository.files()).toEqual([`${PATH}/shop.yaml`]);
    });
  });
});

describe.each(RELEASED_COMMITS.slice(1))("a stack that release %s bootstrapped from an OCI artifact", (release) => {
  const registry = sharedRegistry();
  const world = World.shared();

  const observe = async () => ({
    applied: await world.applied(),
    source: (await world.get(api.ociSource)).metadata.uid,
    login: (await world.get(api.secret("flux-system-registry"))).data,
    settings: (await world.get(CHILD_OBJECT)).data,
    pods: await world.pods(),
  });

  beforeAll(async () => {
    await registry.push("fleet:prod", { [`${PATH}/shop.yaml`]: APP, [`${PATH}/settings.yaml`]: SETTINGS });
    const oci = { ...ociAccess(registry, "bearer"), tag: "prod" };
    await bootstrapWith(release, world, {
      ...TWO_CONTROLLERS,
      git: undefined,
      github: undefined,
      oci,
      variables: VARIABLES,
    });
  });

  test("previews no replace and no delete", async () => {
    expect(await replacedOrDeleted(world)).toEqual([]);
  });

  test("up restarts nothing and keeps the revision, and the next preview is clean", async () => {
    const before = await observe();
    expect(before.settings).toEqual(SUBSTITUTED);
    await world.up();
    expect((await world.stack.outputs()).package).toBe(join(CHECKOUT, "dist", "index.js"));
    expect(await observe()).toEqual(before);
    await world.expectClean();
  });

  test("destroy removes Flux and leaves the workloads", async () => {
    await world.destroy();
    await world.expectNoFlux();
    await world.namespaceGone();
    await world.expectApp();
    expect((await world.get(CHILD_OBJECT)).data).toEqual(SUBSTITUTED);
  });
});
