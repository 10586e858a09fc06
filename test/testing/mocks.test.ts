import { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { FluxBootstrap } from "../../src";
import { ARGS, bootstrap, run, UNKNOWN, unknown, valueOf } from "../component/harness";

// Any attempt to start a program or open a connection fails the test that makes it.
beforeAll(() => {
  const refuse = () => {
    throw new Error("The mocks reached outside the process");
  };
  jest.spyOn(jest.requireActual("node:child_process").ChildProcess.prototype, "spawn").mockImplementation(refuse);
  jest.spyOn(jest.requireActual("node:net").Socket.prototype, "connect").mockImplementation(refuse);
});
afterAll(() => jest.restoreAllMocks());

test("every output resolves", async () => {
  const { result: flux } = await bootstrap({ branch: "live" });
  const { revision, commit, url, namespace, pushPublicKey, syncPublicKey } = flux;
  expect(await valueOf(pulumi.output({ revision, commit, url, namespace, pushPublicKey, syncPublicKey }))).toEqual({
    revision: `live@sha1:${await valueOf(commit)}`,
    commit: expect.stringMatching(/^[0-9a-f]{40}$/),
    url: "ssh://git@github.com/acme/fleet",
    namespace: "flux-system",
    pushPublicKey: expect.stringMatching(/^ssh-ed25519 \S+$/),
    syncPublicKey: expect.stringMatching(/^ssh-ed25519 \S+$/),
  });
});

test("the outputs name Flux's objects", async () => {
  const { result: flux } = await bootstrap({ sync: { name: "fleet", kustomizationName: "root" }, variables: {} });
  const { sourceName, kustomizationName, variablesName, serviceAccounts } = flux;
  expect(await valueOf(pulumi.output({ sourceName, kustomizationName, variablesName, serviceAccounts }))).toEqual({
    sourceName: "fleet",
    kustomizationName: "root",
    variablesName: "cluster-variables",
    serviceAccounts: { "source-controller": "source-controller", "kustomize-controller": "kustomize-controller" },
  });
});

test("a variable that is not known yet previews as unknown", async () => {
  const variables = { values: { DOMAIN: unknown(), CLUSTER: "prod" } };
  const result = await run(() => new FluxBootstrap("flux", { ...ARGS, variables }), { preview: true });
  expect(result.get("ConfigMap flux-cluster-variables").inputs.data).toEqual({ DOMAIN: UNKNOWN, CLUSTER: "prod" });
});

test.each([
  [{ sync: { ref: { tag: "v1.4.0" } } }, /^v1\.4\.0@sha1:/, "GitRepository"],
  [{ github: undefined, oci: { url: "oci://registry.example.com/fleet" } }, /^latest@sha256:/, "OCIRepository"],
])("a tag and an artifact have a revision too", async (args, revision, kind) => {
  const result = await bootstrap(args);
  expect(await valueOf(result.result.revision)).toMatch(revision);
  expect(result.before(`${kind} flux-flux-system`)).toContain("Command flux-commit");
});

test("the release has whichever controllers are asked for", async () => {
  const result = await bootstrap({ componentsExtra: ["source-watcher"], registry: "registry.example.com/flux" });
  const [{ image }] = result.get("Deployment flux-source-watcher").inputs.spec.template.spec.containers;
  expect(image).toMatch(/^registry\.example\.com\/flux\/source-watcher:/);
});

test("patches reach kustomization.yaml, and draw no warning", async () => {
  const warn = jest.spyOn(console, "warn");
  const log = jest.spyOn(console, "log");
  const patch = "- { op: add, path: /spec/replicas, value: 2 }";
  const result = await bootstrap({ patches: [{ patch, target: { kind: "Deployment" } }] });
  expect(result.get("RepositoryFile flux-kustomization.yaml").inputs.lines.join("\n")).toContain("/spec/replicas");
  expect([...warn.mock.calls, ...log.mock.calls]).toEqual([]);
});

test("several components do not count as sharing a cluster", async () => {
  const result = await run(() => ["a", "b"].map((name) => new FluxBootstrap(name, { ...ARGS, context: name })));
  expect(result.get("kubernetes b-cluster").inputs.context).toBe("b");
});

test("the caller's mocks answer for its own commands, and take precedence", async () => {
  const { result } = await run(
    () =>
      [
        new FluxBootstrap("flux", ARGS),
        new local.Command("theirs", { create: "commit" }).stdout,
        local.runOutput({ command: "date" }).stdout,
      ] as const,
    {
      mocks: {
        newResource: ({ name, inputs }) => ({
          id: name,
          state:
            { theirs: { stdout: "created" }, "flux-push-key-1": { publicKeyOpenssh: "their key" } }[name] ?? inputs,
        }),
        call: ({ token }) => (token === "command:local:run" ? { stdout: "called" } : {}),
      },
    },
  );
  const [flux, created, called] = result;
  expect(await Promise.all([flux.pushPublicKey, created, called].map(valueOf))).toEqual([
    "their key",
    "created",
    "called",
  ]);
});
