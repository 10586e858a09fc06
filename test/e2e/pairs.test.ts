import { childKustomization } from "../support/child-kustomization";
import { extended } from "../support/extended";
import { Random } from "../support/prune-judge/random";
import { ociAccess, sharedRegistry } from "../support/release-sources";
import { api, APP, configMap, FOLDER, PATH, TWO_CONTROLLERS, World } from "../support/world";

const SOURCES = ["a branch", "a tag", "an artifact"] as const;
const FEATURES = ["variables", "shards", "lockdown", "a patched folder", "a drain"] as const;
type Case = [source: (typeof SOURCES)[number], features: readonly (typeof FEATURES)[number][]];

const PAIRS = SOURCES.flatMap((source) => FEATURES.map((feature): Case => [source, [feature]]));
const TOGETHER = SOURCES.map((source): Case => [source, FEATURES]);
const random = new Random(process.env.PAIRS_SEED ?? "pairs");
/** Each case with all features holds five pairs. */
const IN_CI = [TOGETHER[0], random.pick(TOGETHER.slice(1))];

const registry = sharedRegistry();
const SETTINGS = "/api/v1/namespaces/default/configmaps/settings";
const FLAG = "--requeue-dependency=7s";

for (const entry of [...TOGETHER, ...PAIRS]) {
  const [source, features] = entry;
  const has = (feature: Case[1][number]) => features.includes(feature);

  (IN_CI.includes(entry) ? describe : extended.describe)(`${source} with ${features.join(", ")}`, () => {
    const world = World.shared();
    const controllers = ["kustomize-controller", ...(has("shards") ? ["kustomize-controller-blue"] : [])];
    let uid: string;

    async function patchedFolder() {
      const exported = await world.sandbox.flux(
        ["install", "--export", `--components=${TWO_CONTROLLERS.components.join()}`],
        { version: "2.8.8" },
      );
      const patch = JSON.stringify([{ op: "add", path: "/spec/template/spec/containers/0/args/-", value: FLAG }]);
      const patches = [{ patch, target: { kind: "Deployment", name: "kustomize-controller" } }];
      return {
        [`${FOLDER}/gotk-components.yaml`]: exported.stdout,
        [`${FOLDER}/kustomization.yaml`]: `resources:\n- gotk-components.yaml\npatches: ${JSON.stringify(patches)}\n`,
      };
    }

    /** Publishes a release, and sets the arguments for it. Each release also changes an argument and a variable. */
    async function release(number: number): Promise<void> {
      const substituteFrom = ["ConfigMap", "Secret"].map((kind) => ({ kind, name: "cluster-variables" }));
      const child = childKustomization("apps", {
        sourceRef: { kind: source === "an artifact" ? "OCIRepository" : "GitRepository", name: "flux-system" },
        ...(has("lockdown") && { serviceAccountName: "kustomize-controller" }),
        ...(has("variables") && { postBuild: { substituteFrom } }),
      });
      const files = {
        [`${PATH}/shop.yaml`]: APP,
        [`${PATH}/apps.yaml`]: child,
        "apps/settings.yaml": `${configMap("settings")}data:\n  release: r${number}\n  domain: \${DOMAIN}\n`,
        ...(has("a patched folder") && (number === 1 || source !== "a branch") && (await patchedFolder())),
      };
      const tag = `v${number}.0.0`;
      if (source === "an artifact") {
        await registry.push(`fleet:${tag}`, files);
        await world.set({ git: undefined, github: undefined, oci: { ...ociAccess(registry, "basic"), tag } });
      } else {
        await world.repository.tag(tag, await world.repository.commit(files));
        if (source === "a tag") await world.set({ sync: { ref: { tag } } });
      }
      await world.set({
        ...TWO_CONTROLLERS,
        interval: `${number}h`,
        waitFor: [{ kind: "Kustomization", name: "apps" }],
        ...(has("variables") && { variables: { values: { DOMAIN: `d${number}.example.com` } } }),
        // Flux 2.8's own CRDs have a ${var}, and the sandbox's controller is strict unless it is told to act as 2.8 does.
        ...(source !== "a branch" && {
          featureGates: { "kustomize-controller": { StrictPostBuildSubstitutions: false } },
        }),
        ...(has("shards") && { sharding: { shards: ["blue"] } }),
        ...(has("lockdown") && { multitenancy: {} }),
        ...(has("a drain") && { destroy: { drain: true } }),
      });
    }

    async function expectRelease(number: number): Promise<void> {
      const { metadata, data } = await world.get(SETTINGS);
      expect(data).toEqual({
        release: `r${number}`,
        domain: has("variables") ? `d${number}.example.com` : "${DOMAIN}",
      });
      expect(metadata.uid).toBe((uid ??= metadata.uid));
      for (const name of controllers) {
        const { spec, status } = await world.get(api.deployment(name));
        const { args } = spec.template.spec.containers[0];
        expect([name, status.availableReplicas, args.includes("--no-remote-bases=true"), args.includes(FLAG)]).toEqual([
          name,
          1,
          has("lockdown"),
          // Only on a branch does Flux's folder decide Flux's objects.
          has("a patched folder") && source === "a branch",
        ]);
      }
      expect(await world.cluster.kubectl("get", "validatingadmissionpolicies", "-o", "name")).toBe("");
    }

    test("bootstraps", async () => {
      await release(1);
      await world.up();
      await expectRelease(1);
    });

    test("changes, with no restart", async () => {
      const pods = await world.pods();
      await release(2);
      await world.up();
      await expectRelease(2);
      expect(await world.pods()).toEqual(pods);
    });

    test("is repaired, and then previews no change", async () => {
      await world.cluster.kubectl("delete", "deployments", ...controllers.toReversed(), "-n", "flux-system");
      await world.up();
      await expectRelease(2);
      await world.expectClean();
    });

    test(`is destroyed, and ${has("a drain") ? "deletes" : "leaves"} the workloads`, async () => {
      await world.destroy();
      await world.expectNoFlux();
      if (has("a drain"))
        return expect([await world.get(api.app), await world.get(SETTINGS)]).toEqual([undefined, undefined]);
      await world.expectApp();
      expect((await world.get(SETTINGS)).metadata.uid).toBe(uid);
    });
  });
}
