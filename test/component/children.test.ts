import * as pulumi from "@pulumi/pulumi";
import type { FluxBootstrap } from "../../src";
import { keyOutputs } from "../../src/testing/keys";
import { bootstrap, isSecret, type Run, unknown, UNKNOWN, valueOf } from "./harness";

const REPLACE_TOKEN = "flux-bootstrap/stamp";
const URL = "ssh://git@git.example.com/acme/fleet.git";
const ids = ({ resources }: Run<unknown>) => resources.map(({ id }) => id).sort();

let plain: Run<FluxBootstrap>;
beforeAll(async () => (plain = await bootstrap()));

describe("children, whose types and names every state holds", () => {
  test("through github", () => {
    expect(plain.resources.map(({ type, name }) => `${type} ${name}`).sort()).toEqual([
      "command:local:Command flux-commit",
      "command:local:Command flux-controllers-gate",
      "command:local:Command flux-pin-context",
      "command:local:Command flux-prepare",
      "command:local:Command flux-push-deploy-key-1-repository",
      "command:local:Command flux-sync-deploy-key-1-repository",
      "command:local:Command flux-sync-gate",
      "command:local:Command flux-teardown",
      "flux-bootstrap:index:CustomResourceDefinition flux-gitrepositories.source.toolkit.fluxcd.io",
      "flux-bootstrap:index:CustomResourceDefinition flux-kustomizations.kustomize.toolkit.fluxcd.io",
      "flux-bootstrap:index:FluxBootstrap flux",
      "flux-bootstrap:index:RepositoryFile flux-gotk-components.yaml",
      "flux-bootstrap:index:RepositoryFile flux-gotk-sync.yaml",
      "flux-bootstrap:index:RepositoryFile flux-kustomization.yaml",
      "github:index/repositoryDeployKey:RepositoryDeployKey flux-push-deploy-key-1",
      "github:index/repositoryDeployKey:RepositoryDeployKey flux-sync-deploy-key-1",
      "kubernetes:apps/v1:Deployment flux-kustomize-controller",
      "kubernetes:apps/v1:Deployment flux-source-controller",
      "kubernetes:core/v1:ConfigMap flux-flux-bootstrap",
      "kubernetes:core/v1:Namespace flux-flux-system",
      "kubernetes:core/v1:Secret flux-flux-system",
      "kubernetes:core/v1:ServiceAccount flux-kustomize-controller",
      "kubernetes:core/v1:ServiceAccount flux-source-controller",
      "kubernetes:kustomize.toolkit.fluxcd.io/v1:Kustomization flux-flux-system",
      "kubernetes:networking.k8s.io/v1:NetworkPolicy flux-allow-egress",
      "kubernetes:rbac.authorization.k8s.io/v1:ClusterRole flux-crd-controller-flux-system",
      "kubernetes:source.toolkit.fluxcd.io/v1:GitRepository flux-flux-system",
      "pulumi:providers:kubernetes flux-cluster",
      "tls:index/privateKey:PrivateKey flux-push-key-1",
      "tls:index/privateKey:PrivateKey flux-sync-key-1",
    ]);
  });

  const keysOf = (role: string, variant = "1") => [
    `PrivateKey flux-${role}-key-${variant}`,
    `RepositoryDeployKey flux-${role}-deploy-key-${variant}`,
    `Command flux-${role}-deploy-key-${variant}-repository`,
  ];
  const [push, sync] = [keysOf("push"), keysOf("sync")];

  test.each([
    [
      "git.url",
      { github: undefined, git: { url: URL } },
      ["Command flux-host-keys"],
      [...push.slice(1), ...sync.slice(1)],
    ],
    [
      "HTTPS",
      { github: undefined, git: { url: "https://git.example.com/fleet.git", http: { password: "token" } } },
      [],
      [...push, ...sync],
    ],
    ["a rotation", { keyGeneration: 2 }, [...keysOf("push", "2"), ...keysOf("sync", "2")], [...push, ...sync]],
    ["a writable sync key", { sync: { readWriteKey: true } }, keysOf("sync", "1-rw"), sync],
    ["the user's Secret", { sync: { existingSecret: true } }, [], [...sync, "Secret flux-flux-system"]],
    ["git.push false", { git: { push: false } }, keysOf("push", "1-ro"), push],
    ["rootResources", { rootResources: ["apps"] }, ["RepositoryFile flux-root-kustomization.yaml"], []],
  ])("%s", async (_, args, added, removed) => {
    const expected = [...ids(plain).filter((id) => !(removed as unknown[]).includes(id)), ...added];
    expect(ids(await bootstrap(args))).toEqual(expected.sort());
  });
});

describe("order", () => {
  test.each([
    ["Command flux-teardown", "RepositoryDeployKey flux-push-deploy-key-1"],
    ["Command flux-teardown", "RepositoryDeployKey flux-sync-deploy-key-1"],
    ["Command flux-commit", "RepositoryDeployKey flux-push-deploy-key-1"],
    ["Command flux-commit", "RepositoryDeployKey flux-sync-deploy-key-1"],
    ["Command flux-commit", "Command flux-teardown"],
    ["Namespace flux-flux-system", "Command flux-commit"],
    ["Secret flux-flux-system", "Namespace flux-flux-system"],
    ["Command flux-prepare", "Command flux-commit"],
    ["Command flux-prepare", "NetworkPolicy flux-allow-egress"],
    ["Deployment flux-source-controller", "Command flux-prepare"],
    ["Command flux-controllers-gate", "Secret flux-flux-system"],
    ["GitRepository flux-flux-system", "Secret flux-flux-system"],
    ["GitRepository flux-flux-system", "Command flux-prepare"],
    ["GitRepository flux-flux-system", "Command flux-controllers-gate"],
    ["Command flux-controllers-gate", "Deployment flux-kustomize-controller"],
    ["Kustomization flux-flux-system", "Command flux-controllers-gate"],
  ])("%s comes after %s", (later, earlier) => {
    expect(plain.before(later)).toContain(earlier);
  });

  test("the pull Secret comes before the controllers", async () => {
    const registryCredentials = { username: "flux", password: "token" };
    const result = await bootstrap({ imagePullSecret: "registry", registryCredentials });
    expect(result.before("Deployment flux-source-controller")).toContain("Secret flux-registry");
  });

  test("the teardown exists before any object, so a failed bootstrap can be destroyed", () => {
    for (const { id } of plain.objects) expect(plain.before(id)).toContain("Command flux-teardown");
  });

  test("the last gate comes after every object", () => {
    expect(plain.before("Command flux-sync-gate")).toEqual(expect.arrayContaining(plain.objects.map(({ id }) => id)));
  });
});

describe("repair", () => {
  test("the provider applies over what it finds", () => {
    expect(plain.get("kubernetes flux-cluster").inputs).toMatchObject({
      context: "prod",
      clusterIdentifier: "flux-bootstrap",
      enableServerSideApply: "true",
      upsertExistingObjects: "true",
      enablePatchForce: "true",
      enableSecretMutable: "true",
      deleteUnreachable: "false",
    });
  });

  test("a new replace token replaces an object, and no replacement deletes one", () => {
    for (const { request, inputs } of plain.objects) {
      expect(request.getReplaceonchangesList()).toEqual([`metadata.annotations["${REPLACE_TOKEN}"]`]);
      expect(request.getRetainondelete()).toBe(true);
      expect(request.getProvider()).toContain("::flux-cluster::");
      expect(inputs.metadata.annotations).toMatchObject({
        [REPLACE_TOKEN]: expect.any(String),
        "pulumi.com/patchForce": "true",
      });
    }
  });

  test.each(["Deployment flux-source-controller", "Kustomization flux-flux-system"])("the gates wait for %s", (id) => {
    expect(plain.get(id).inputs.metadata.annotations["pulumi.com/skipAwait"]).toBe("true");
  });

  test("the teardown is never replaced, which would uninstall Flux at the end of a green update", () => {
    const { inputs, request } = plain.get("Command flux-teardown");
    expect(inputs).toMatchObject({ create: "claim", delete: "uninstall", addPreviousOutputInEnv: true });
    expect(inputs).not.toHaveProperty("triggers");
    // The SDK's own, which nothing can set off.
    expect(request.getReplaceonchangesList()).toEqual(["triggers[*]"]);
  });
});

describe("secrets", () => {
  /** All that would be stored unencrypted. */
  const inTheClear = ({ resources }: Run<unknown>) =>
    JSON.stringify(
      resources.map(({ inputs }) => inputs),
      (_, value) => (isSecret(value) ? undefined : value),
    );

  test("credentials are marked even when the caller did not mark them", async () => {
    const result = await bootstrap({
      kubeconfig: { clusters: [], users: [{ name: "admin", user: { token: "marker-cluster" } }] },
      github: undefined,
      git: { url: "https://git.example.com/fleet.git", http: { password: "marker-git" } },
      imagePullSecret: "registry",
      registryCredentials: { username: "flux", password: "marker-registry" },
    });
    expect(JSON.stringify(result.get("Command flux-teardown").inputs)).toContain("marker-cluster");
    expect(JSON.stringify(result.get("Command flux-commit").inputs)).not.toContain("marker-");
    expect(inTheClear(result)).not.toContain("marker-");
    for (const id of ["Secret flux-flux-system", "Secret flux-registry"]) {
      expect(isSecret(result.get(id).inputs.data)).toBe(true);
      expect(result.get(id).request.getAdditionalsecretoutputsList()).toEqual(["data"]);
    }
  });

  test("an argument that is secret stays so wherever it goes", async () => {
    const result = await bootstrap({ branch: pulumi.secret("marker-branch") });
    expect(isSecret(result.get("GitRepository flux-flux-system").inputs.spec.ref.branch)).toBe(true);
    expect(inTheClear(result)).not.toContain("marker-");
    expect(await pulumi.isSecret(result.result.revision)).toBe(true);
  });

  test("the cluster gets the read-only key, and never the push key", async () => {
    const { identity } = plain.get("Secret flux-flux-system").inputs.data.value;
    expect(Buffer.from(identity, "base64").toString()).toBe(keyOutputs("flux-sync-key-1").privateKeyOpenssh);
    expect(plain.get("RepositoryDeployKey flux-sync-deploy-key-1").inputs).toMatchObject({
      key: await valueOf(plain.result.syncPublicKey),
      readOnly: true,
    });
    expect(inTheClear(plain)).not.toContain("PRIVATE KEY");
  });
});

test("with the cluster and the repository unknown, a preview lists every child and contacts neither", async () => {
  const spy = jest.spyOn(jest.requireActual("../../src/component/steps/mocked"), "mockedOutput");
  const result = await bootstrap({ kubeconfig: unknown(), github: { repository: unknown() } }, {}, { preview: true });
  const asked = spy.mock.calls.map(([step]) => step);
  spy.mockRestore();

  expect(ids(result)).toEqual(ids(plain));
  expect(result.get("GitRepository flux-flux-system").inputs.spec).toBe(UNKNOWN);
  expect(asked).toContain("release");
  for (const step of ["cluster", "source", "builds"]) expect(asked).not.toContain(step);
});

test("a null that a patch leaves in an object is not sent to the provider", async () => {
  const kustomizeMock = jest.requireActual("../../src/testing/kustomize");
  const { buildUnpatched } = kustomizeMock;
  const spy = jest.spyOn(kustomizeMock, "buildUnpatched").mockImplementation((directory) => {
    const built = buildUnpatched(directory)!;
    const controller: any = built.result.find(({ kind }: any) => kind === "Deployment");
    Object.assign(controller.spec.template.spec, {
      priorityClassName: null,
      hostAliases: [{ ip: "::1", hostnames: null }],
    });
    return built;
  });
  const patch = '[{ "op": "add", "path": "/spec/template/spec/priorityClassName", "value": null }]';
  const { objects } = await bootstrap({ patches: [{ patch, target: { kind: "Deployment" } }] }).finally(() =>
    spy.mockRestore(),
  );
  const patched = objects.map(({ inputs }) => inputs.spec?.template?.spec).find((spec) => spec?.hostAliases);
  expect(patched).not.toHaveProperty("priorityClassName");
  expect(patched.hostAliases).toEqual([{ ip: "::1" }]);
});

test.each([false, true])(
  "gitlab with a webhook and statuses registers its children in order (preview: %s)",
  async (preview) => {
    const args = {
      github: undefined,
      gitlab: { repository: "acme/platform/fleet", token: "forge-token" },
      components: undefined,
      webhook: { url: "https://flux.example.com" },
      commitStatus: { token: "status-token" },
    };
    const result = await bootstrap(args, {}, { preview });
    expect(await valueOf(result.result.url)).toBe("ssh://git@gitlab.com/acme/platform/fleet.git");
    expect(result.get("Provider flux-flux-bootstrap").inputs.spec.address).toBe("https://gitlab.com/1");
    expect(result.before("Command flux-teardown")).toContain("Command flux-sync-deploy-key-1");
    expect(result.before("Command flux-webhook-1")).toContain("Receiver flux-flux-bootstrap");
    expect(result.before("Command flux-sync-gate")).toContain("Command flux-webhook-1");
    expect(isSecret(result.get("Command flux-webhook-1").inputs.stdin)).toBe(true);
  },
);
