import * as github from "@pulumi/github";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { FluxBootstrap } from "../../src";
import { ARGS, bootstrap, type Registered, run } from "./harness";

class Thing extends pulumi.CustomResource {
  declare readonly value: pulumi.Output<string>;

  constructor(name: string, value: pulumi.Input<string | undefined> = name, opts?: pulumi.CustomResourceOptions) {
    super("test:index:Thing", name, { value }, opts);
  }
}

const children = (resources: Registered[]) => resources.filter(({ name }) => name.startsWith("flux-"));
const having = (resources: Registered[], option: string) =>
  resources.flatMap(({ id, request }) => (request[option]() ? [id] : [])).sort();

test("parent: the component goes under it, and every child under the component", async () => {
  const { resources } = await run(
    () => new FluxBootstrap("flux", ARGS, { parent: new pulumi.ComponentResource("test:index:Platform", "platform") }),
  );
  const parents = new Set(children(resources).map(({ request }) => request.getParent()));
  expect([...parents]).toEqual([
    "urn:pulumi:stack::project::test:index:Platform$flux-bootstrap:index:FluxBootstrap::flux",
  ]);
});

test("providers: github's is used, and the Kubernetes one is not", async () => {
  const log = jest.spyOn(console, "log").mockImplementation();
  const result = await run(() => {
    const providers = [new github.Provider("forge", { owner: "acme" }), new k8s.Provider("theirs")];
    return new FluxBootstrap("flux", { ...ARGS, kubeconfig: "~/.kube/config" }, { providers });
  });
  for (const role of ["push", "sync"]) {
    expect(result.get(`RepositoryDeployKey flux-${role}-deploy-key-1`).request.getProvider()).toContain("::forge::");
  }
  for (const { request } of result.objects) expect(request.getProvider()).toContain("::flux-cluster::");
  expect(log).toHaveBeenCalledWith(expect.stringContaining("provider passed to this component is not used"));
  log.mockRestore();
});

describe("dependsOn", () => {
  test("on the component: no child is registered before the dependency is done", async () => {
    const events: string[] = [];
    const newResource = async ({ name, inputs }: pulumi.runtime.MockResourceArgs) => {
      if (name === "network") await new Promise((resolve) => setTimeout(resolve, 300));
      events.push(name);
      return { id: name, state: inputs };
    };
    const result = await run(() => new FluxBootstrap("flux", ARGS, { dependsOn: new Thing("network") }), {
      mocks: { newResource },
    });
    expect(result.get("FluxBootstrap flux").dependsOn).toEqual(["Thing network"]);
    expect(events.filter((name) => /^(flux|network)/.test(name))[0]).toBe("network");
  });

  test("a resource that an argument comes from outlives the teardown", async () => {
    const result = await run(() => new FluxBootstrap("flux", { ...ARGS, context: new Thing("cluster").value }));
    expect(result.before("Command flux-teardown")).toContain("Thing cluster");
  });

  test("on another resource: it waits for the last gate", async () => {
    const result = await run(() => {
      const flux = new FluxBootstrap("flux", ARGS);
      return [flux, new Thing("app", "app", { dependsOn: flux })];
    });
    expect(result.before("Thing app")).toContain("Command flux-sync-gate");
  });

  test("a resource that takes a public key waits for that key alone", async () => {
    const result = await run(() => {
      const flux = new FluxBootstrap("flux", ARGS);
      return [flux, new Thing("registration", flux.pushPublicKey)];
    });
    expect(result.before("Thing registration")).toEqual(["PrivateKey flux-push-key-1"]);
  });
});

describe("protect and retainOnDelete", () => {
  test("protect guards the teardown alone, so repairs and rotations go on", async () => {
    const { resources } = await bootstrap({}, { protect: true });
    expect(having(resources, "getProtect")).toEqual(["Command flux-teardown", "FluxBootstrap flux"]);
  });

  test("so does a parent's", async () => {
    const { resources } = await run(() => {
      const parent = new pulumi.ComponentResource("test:index:Platform", "platform", {}, { protect: true });
      return new FluxBootstrap("flux", ARGS, { parent });
    });
    expect(having(children(resources), "getProtect")).toEqual(["Command flux-teardown"]);
  });

  test("retainOnDelete leaves Flux running with its key, and still revokes the push key", async () => {
    const { resources } = await bootstrap({}, { retainOnDelete: true });
    const notObjects = children(resources).filter(({ type }) => !type.startsWith("kubernetes:"));
    expect(having(notObjects, "getRetainondelete")).toEqual([
      "Command flux-teardown",
      "RepositoryDeployKey flux-sync-deploy-key-1",
    ]);
  });
});

test("aliases: the engine can carry a rename down, since each child's name begins with the component's", async () => {
  const result = await run(() => new FluxBootstrap("renamed", ARGS, { aliases: [{ name: "flux" }] }));
  const [alias] = result.get("FluxBootstrap renamed").request.getAliasesList();
  expect(alias.getSpec().getName()).toBe("flux");
  expect(result.resources.filter(({ name }) => !name.startsWith("renamed-")).map(({ name }) => name)).toEqual([
    "renamed",
  ]);
});
