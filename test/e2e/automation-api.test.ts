import { mkdir, readdir, rm, symlink } from "node:fs/promises";
import { join } from "node:path";
import { DEFAULT_CLI, program } from "../../sandbox";
import { isolatedEnvironment } from "../../sandbox/host/environment";
import { extended } from "../support/extended";
import { type InlineRun, startInlinePrograms } from "../support/inline-programs";
import { api, expectRun, World } from "../support/world";

const world = World.shared();
let service: Awaited<ReturnType<typeof startInlinePrograms>>;
const folder = (name: string) => join(world.sandbox.directory, name);

beforeAll(async () => {
  await mkdir(join(folder("cli"), "bin"), { recursive: true });
  await symlink(
    await program(DEFAULT_CLI === "latest" ? "pulumi-latest" : "pulumi"),
    join(folder("cli"), "bin", "pulumi"),
  );
  for (const name of ["service-tmp", "run-tmp"]) await mkdir(folder(name));
  // The cluster and GitHub are named in each run's `envVars` alone.
  const env = { ...isolatedEnvironment(), PULUMI_HOME: world.sandbox.env.PULUMI_HOME, TMPDIR: folder("service-tmp") };
  service = await startInlinePrograms(world.sandbox.directory, env);
});
afterAll(() => service?.stop());

function component(changes: object = {}, name = "flux"): string {
  const components = ["source-controller", "kustomize-controller"];
  const args = { ...world.args, kubeconfig: undefined, context: "sandbox", components, ...changes };
  return `new FluxBootstrap("${name}", ${JSON.stringify(args)})`;
}

function run(stackName: string, source: string, { envVars, ...rest }: Partial<InlineRun> = {}) {
  const defaults = { operation: "preview", cli: folder("cli") } as const;
  return service.run({ ...defaults, stackName, source, envVars: { ...world.sandbox.env, ...envVars }, ...rest });
}

/** Runs `failing` while another stack's program is running, and expects that stack to succeed. */
async function besideAnotherRun(failing: (open: string) => Promise<any>): Promise<string> {
  const [started, ended] = ["started", "ended"].map((name) => `gate("${name} ${Math.random()}")`);
  const other = run("other", `${started}.open(); await ${ended}; return {};`);
  const failed = await failing(`await ${started};`);
  await run("opener", `${ended}.open(); return {};`);
  expectRun(await other, true);
  return expectRun(failed, false);
}

extended.test("the component reads the github provider's variables from envVars", async () => {
  const result = await run("a", `${component()};`, { envVars: { GITHUB_OWNER: "somebody-else" } });
  expect(expectRun(result, false)).toMatch(/github\.repository.*somebody-else/);
});

extended.test("the steps find their code when envVars name another temporary folder", async () => {
  expectRun(await run("a", `${component()};`, { envVars: { TMPDIR: folder("run-tmp") } }), true);
});

extended.test("two components of one run cannot share a cluster, and a later run is not refused for them", async () => {
  const both = await run("a", `${component({}, "one")}; ${component({}, "two")};`);
  expect(expectRun(both, false)).toContain("[same-cluster]");
  expectRun(await run("b", `${component({}, "three")};`), true);
});

extended.test("a run works after the temporary folder was cleaned", async () => {
  const ours = (await readdir(folder("service-tmp"))).filter((name) => name.startsWith("flux-bootstrap-run-"));
  expect(ours).toHaveLength(1);
  await rm(join(folder("service-tmp"), ours[0]!), { recursive: true });
  expectRun(await run("b", `${component({}, "three")};`), true);
});

extended.test.each(["preview", "up"] as const)(
  "a refused %s prints its error once, and fails no other run",
  async (operation) => {
    const source = `return { revision: ${component({ path: "../outside" })}.revision };`;
    const output = await besideAnotherRun((wait) => run("a", wait + source, { operation }));
    expect(output.match(/contains "\.\."/g)).toHaveLength(1);
  },
);

describe("a stack that has bootstrapped", () => {
  test("has applied its commit", async () => {
    const result = await run("prod", `return { revision: ${component()}.revision };`, { operation: "up" });
    expectRun(result, true);
    expect(result.outputs.revision.value).toBe(`main@sha1:${await world.repository.head()}`);
  });

  const dependent = `new local.Command("after", { create: "true" }, { dependsOn: [flux] });`;
  const refused = () => `const flux = ${component({ path: "../outside" })}; ${dependent}`;

  async function expectUntouched(output: string): Promise<void> {
    expect(output).toContain('contains ".."');
    expect(output).not.toMatch(/delet(ing|ed)|after creat/);
    expect(await world.get(api.deployment("source-controller"))).toBeDefined();
    expect(await world.repository.deployKeys()).toHaveLength(2);
  }

  test.each([{}, { continueOnError: true }])("loses nothing in a refused update with %j", async (options) => {
    await expectUntouched(
      await besideAnotherRun((wait) => run("prod", wait + refused(), { operation: "up", options })),
    );
  });

  test("loses nothing in a refused update that targets the teardown", async () => {
    const options = { target: ["**flux-teardown"] };
    await expectUntouched(expectRun(await run("prod", refused(), { operation: "up", options }), false));
  });

  extended.test("fails no other run when a step fails", async () => {
    await world.repository.protect("main");
    const source = `return { revision: ${component({ interval: "2m" })}.revision };`;
    const output = await besideAnotherRun((wait) => run("prod", wait + source, { operation: "up" }));
    expect(output).toContain("[protected-branch]");
  });
});
