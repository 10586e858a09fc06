import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { serve, serverCertificate } from "../support/servers";
import { api, configMap, expectRun, PATH, World } from "../support/world";

const world = World.shared();
const UP = ["up", "--yes", "--skip-preview"];
const WEBHOOKS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";

function registerWebhook(name: string, clientConfig: object, resource: string, apiGroup: string) {
  const rules = [
    { apiGroups: [apiGroup], apiVersions: ["*"], operations: ["CREATE", "UPDATE"], resources: [resource] },
  ];
  const settings = { admissionReviewVersions: ["v1"], sideEffects: "None", timeoutSeconds: 30 };
  return world.cluster.apply({
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "MutatingWebhookConfiguration",
    metadata: { name },
    webhooks: [{ name: `${name}.example.com`, clientConfig, rules, ...settings }],
  });
}

/** A webhook that answers with the JSON patch that `mutate` gives for the object. */
async function startWebhook(
  name: string,
  resource: string,
  apiGroup: string,
  mutate: (object: any) => Promise<object[]>,
) {
  const identity = await serverCertificate();
  const server = await serve(async (request, response) => {
    const { request: review, ...type } = JSON.parse(await text(request));
    const patch = btoa(JSON.stringify(await mutate(review.object)));
    response.setHeader("content-type", "application/json");
    response.end(
      JSON.stringify({ ...type, response: { uid: review.uid, allowed: true, patchType: "JSONPatch", patch } }),
    );
  }, identity);
  await registerWebhook(name, { url: server.url, caBundle: btoa(identity.ca) }, resource, apiGroup);
  return () => world.cluster.delete(`${WEBHOOKS}/${name}`).finally(server.stop);
}

test("a first install waits for a role that is late, and for a leftover webhook to be deleted", async () => {
  const kubeconfig = join(world.stack.dir, "kubeconfig");
  writeFileSync(kubeconfig, await world.cluster.kubeconfigFor({ user: "late" }));
  await registerWebhook("leftover", { service: { name: "gone", namespace: "default" } }, "gitrepositories", "*");
  await world.set({ kubeconfig, components: ["source-controller", "kustomize-controller"], timeout: "5m" });

  const run = world.stack.start(UP);
  await run.waitForOutput(/lacks rights on \S+ and a new role can take minutes to propagate/);
  await world.cluster.kubectl("create", "clusterrolebinding", "late", "--clusterrole=cluster-admin", "--user=late");
  await run.waitForOutput(/the admission webhook leftover.example.com does not answer/);
  await world.cluster.delete(`${WEBHOOKS}/leftover`);
  expectRun(await run.done, true);
  await world.expectSynced();
});

test("a webhook that blocks one of our objects is named with a remedy, before the commit", async () => {
  await registerWebhook("leftover", { service: { name: "gone", namespace: "default" } }, "deployments", "apps");
  const head = await world.repository.head();
  await world.set({ logLevel: "debug", timeout: "8s" });
  const output = await world.upFails().finally(() => world.cluster.delete(`${WEBHOOKS}/leftover`));
  expect(output).toMatch(
    /\[webhook-unreachable\][^]*Deployment\/flux-system\/\S+ cannot be applied[^]*Next: Start what/,
  );
  expect(await world.repository.head()).toBe(head);
  await world.set({ logLevel: undefined, timeout: "5m" });
});

test("a service account's new annotations restart its controller alone, also when a write takes 20 s", async () => {
  const stop = await startWebhook("slow", "serviceaccounts", "", async ({ metadata }) => {
    // Flux's own apply follows ours, and need not be slow.
    const live = await world.get(`/api/v1/namespaces/flux-system/serviceaccounts/${metadata.name}`);
    if (metadata.annotations?.role && !live.metadata.annotations.role) await sleep(20_000);
    return [];
  });
  const before = await world.pods();
  await world.set({ serviceAccountAnnotations: { "source-controller": { role: "reader" } } });
  expect(await world.up().finally(stop)).toContain("Restarted Deployment/flux-system/source-controller, because");
  expect((await world.pods()).filter((pod) => !before.includes(pod))).toHaveLength(1);
});

test("images that a webhook rewrites are not drift, also after Flux has applied them", async () => {
  const stop = await startWebhook("mirror", "deployments", "apps", async ({ spec }) => {
    const value = spec.template.spec.containers[0].image.replace(/^ghcr\.io/, "mirror.example.com");
    return [{ op: "replace", path: "/spec/template/spec/containers/0/image", value }];
  });
  try {
    await world.set({ logLevel: "debug" });
    await world.up();
    // Flux applies only an object that differs.
    const unlabel = ["deployment/source-controller", "kustomize.toolkit.fluxcd.io/name-"];
    await world.cluster.kubectl("label", "-n", "flux-system", ...unlabel);
    expectRun(await world.sandbox.flux(["reconcile", "kustomization", "flux-system"]), true);
    const { metadata, spec } = await world.get(api.deployment("source-controller"));
    expect(spec.template.spec.containers[0].image).toMatch(/^mirror/);
    const owners = metadata.managedFields.filter(({ fieldsV1 }: any) => JSON.stringify(fieldsV1).includes('"f:image"'));
    expect(owners.map(({ manager }: any) => manager)).toEqual(["kustomize-controller"]);
    await world.expectClean();
  } finally {
    await stop();
  }
});

test("a provider that the release's CRD does not list is refused before the commit", async () => {
  const patch = JSON.stringify([{ op: "add", path: "/spec/provider", value: "aws" }]);
  await world.set({ patches: [{ patch, target: { kind: "GitRepository" } }] });
  expect(expectRun(await world.stack.preview(), false)).toMatch(/\[unsupported-field\][^]*spec.provider is "aws"/);
});

test("a health check on nothing is named, and the run ends once the object exists", async () => {
  const value = [{ apiVersion: "v1", kind: "ConfigMap", name: "absent", namespace: "default" }];
  const patch = JSON.stringify([{ op: "add", path: "/spec/healthChecks", value }]);
  await world.set({ patches: [{ patch, target: { kind: "Kustomization" } }] });
  const run = world.stack.start(UP);
  await run.waitForOutput(/waits for ConfigMap\/default\/absent, which does not exist/);
  await world.cluster.apply({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: "absent", namespace: "default" },
  });
  expectRun(await run.done, true);
});

test("an ArtifactGenerator without source-watcher names componentsExtra", async () => {
  const generator = configMap("generator")
    .replace("v1", "source.extensions.fluxcd.io/v1beta1")
    .replace("ConfigMap", "ArtifactGenerator");
  await world.repository.commit({ [`${PATH}/generator.yaml`]: generator });
  await world.set({ patches: undefined });
  expect(await world.upFails()).toMatch(/\[missing-crd\][^]*Next: Add "source-watcher" to componentsExtra\./);
});
