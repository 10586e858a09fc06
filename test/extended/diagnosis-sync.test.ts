import { childKustomization } from "../support/child-kustomization";
import { api, configMap, expectRun, PATH, World } from "../support/world";

const world = World.shared();
const kubectl = (...args: string[]) => world.cluster.kubectl("-n", "flux-system", ...args);
let minutes = 1;

/** Makes the next `up` commit. A failure in a commit after ours would be only a warning. */
const commitAgain = () => world.set({ interval: `${++minutes}m` });

beforeAll(async () => {
  await world.set(await world.viaKey());
  await world.up();
});

const ENCRYPTED = `apiVersion: v1
kind: Secret
metadata: { name: password, namespace: default }
data: { password: "ENC[AES256_GCM,data:Zm9v,iv:YmFy,tag:YmF6,type:str]" }
sops: { mac: "ENC[AES256_GCM,data:Zm9v,iv:YmFy,tag:YmF6,type:str]", version: 3.9.0 }
`;

test.each([
  [
    "non-Kubernetes YAML",
    { ".yamllint.yaml": "extends: default\n" },
    /\[stray-yaml\] clusters\/prod\/.yamllint.yaml is not a Kubernetes manifest[^]*Flux applies/,
  ],
  [
    "a duplicate",
    { "a.yaml": configMap("twin"), "b/b.yaml": configMap("twin") },
    /\[duplicate-object\] ConfigMap twin is defined twice[^]*Defined in clusters\/prod\/b\/b.yaml/,
  ],
  [
    "a schema error",
    { "typo.yaml": `${configMap("typo")}data: { replicas: 1 }\n` },
    /\[invalid-object\] ConfigMap typo does not fit its schema[^]*Defined in clusters\/prod\/typo.yaml/,
  ],
  [
    "an encrypted Secret",
    { "secret.yaml": ENCRYPTED },
    /\[encrypted-secret\] Secret password is encrypted[^]*Defined in clusters\/prod\/secret.yaml/,
  ],
  ["a missing namespace", { "lost.yaml": configMap("lost", "nowhere") }, /\[missing-namespace\] ConfigMap lost/],
])("%s", async (_name, files, error) => {
  const at = (content: (text: string) => string | null) =>
    Object.fromEntries(Object.entries(files).map(([name, text]) => [`${PATH}/${name}`, content(text)]));
  await world.repository.commit(at((text) => text));
  await commitAgain();
  const output = await world.upFails().finally(() => world.repository.commit(at(() => null)));
  expect(output).toMatch(error);
});

test("a path that an ignore rule hides", async () => {
  await world.repository.commit({ ".sourceignore": "/clusters/\n" });
  await commitAgain();
  expect(await world.upFails().finally(() => world.repository.commit({ ".sourceignore": null }))).toContain(
    "[missing-path]",
  );
});

test("a suspended root", async () => {
  expectRun(await world.sandbox.flux(["suspend", "kustomization", "flux-system"]), true);
  expect(await world.upFails()).toContain("[suspended] Kustomization/flux-system/flux-system is suspended");
  await kubectl("patch", "kustomization", "flux-system", "--type=merge", "-p", '{"spec": {"suspend": null}}');
});

test("a root whose account lacks rights", async () => {
  const patch = '[{"op": "add", "path": "/spec/serviceAccountName", "value": "default"}]';
  await world.set({
    patches: [{ patch, target: { kind: "Kustomization" } }],
    allowPrune: ["Kustomization/flux-system/flux-system"],
  });
  expect(await world.upFails()).toContain("[missing-rbac] service account flux-system:default may not");
  await world.set({ patches: undefined });
});

describe("with a Secret of the user's, only the cluster can tell", () => {
  async function failsWith(url: string, stringData: Record<string, string>): Promise<string> {
    await kubectl("delete", "secret", "mine", "--ignore-not-found");
    await world.cluster.apply({
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name: "mine", namespace: "flux-system" },
      stringData,
    });
    await world.set({ secretName: "mine", sync: { existingSecret: true, url }, timeout: "6s" });
    return world.upFails();
  }
  const ssh = () => ({ identity: world.args.git.ssh.privateKey, known_hosts: world.git.knownHosts });

  test("a rejected key", async () => {
    const output = await failsWith(world.repository.sshUrl, {
      ...ssh(),
      identity: (await world.git.newKey()).privateKey,
    });
    expect(output).toMatch(/\[sync-key-rejected\][^]*unable to authenticate/);
  });

  test("a wrong host key", async () => {
    const known_hosts = `${world.git.knownHosts.split(" ")[0]} ${(await world.git.newKey()).publicKey}`;
    expect(await failsWith(world.repository.sshUrl, { ...ssh(), known_hosts })).toMatch(
      /\[sync-host-key\][^]*key mismatch/,
    );
  });

  test("an unknown certificate authority", async () => {
    expect(await failsWith(world.repository.httpsUrl, { username: "git", password: world.git.token })).toMatch(
      /\[sync-certificate\][^]*x509/,
    );
  });

  test("a name that does not resolve", async () => {
    // Go refuses an empty label without sending a query.
    expect(await failsWith("ssh://git@git..invalid/fleet", ssh())).toContain(
      "[sync-dns] git..invalid does not resolve",
    );
  });

  test("a mirror without the branch", async () => {
    const mirror = await world.git.createRepository("mirror", { files: { "README.md": "" }, defaultBranch: "trunk" });
    const secret = { username: "git", password: world.git.token, "ca.crt": world.git.caCertificate };
    expect(await failsWith(mirror.httpsUrl, secret)).toMatch(/\[missing-branch\][^]*couldn't find remote ref/);
  });
});

test("a wrong cluster domain", async () => {
  await world.set({ secretName: undefined, sync: undefined, clusterDomain: "k8s.example.com", timeout: "3m" });
  expect(await world.upFails()).toMatch(
    /\[cluster-domain\] \S+svc.k8s.example.com\S* does not resolve[^]*Set clusterDomain/,
  );
});

test("after all of that, the next up carries on, and waitFor holds it until a child is Ready", async () => {
  const release = {
    apiVersion: "helm.toolkit.fluxcd.io/v2",
    kind: "HelmRelease",
    metadata: { name: "ingress", namespace: "shop" },
    spec: { interval: "1h", chartRef: { kind: "OCIRepository", name: "ingress" } },
  };
  await world.repository.commit({
    [`${PATH}/children.yaml`]: `${childKustomization("apps")}---\n${JSON.stringify(release)}\n`,
  });
  const waitFor = [
    { kind: "Kustomization", name: "apps" },
    { kind: "HelmRelease", name: "ingress", namespace: "shop" },
  ];
  await world.set({ clusterDomain: undefined, allowPrune: undefined, waitFor });

  const run = world.stack.start(["up", "--yes", "--skip-preview"]);
  await run.waitForOutput(/Waiting for Flux to sync: the path of Kustomization\/flux-system\/apps is not in/);
  await world.repository.commit({ "apps/app.yaml": configMap("child") });
  await world.reconcile();
  await run.waitForOutput(/Waiting for Flux to sync: HelmRelease\/shop\/ingress has not been reconciled yet/);
  // This sandbox runs no helm-controller.
  const ready = {
    type: "Ready",
    status: "True",
    reason: "InstallSucceeded",
    message: "",
    observedGeneration: 1,
    lastTransitionTime: "2026-01-01T00:00:00Z",
  };
  await world.cluster.kubectl(
    "-n",
    "shop",
    "patch",
    "helmrelease",
    "ingress",
    "--subresource=status",
    "--type=merge",
    "-p",
    JSON.stringify({ status: { conditions: [ready] } }),
  );
  expectRun(await run.done, true);
  expect((await world.get(api.root("apps"))).status.lastAppliedRevision).toContain(await world.repository.head());
  await world.expectClean();
});
