import { cp, readFile, rm, writeFile } from "node:fs/promises";
import { delimiter, dirname, join } from "node:path";
import { version } from "../../package.json";
import { program, run, type Stack } from "../../sandbox";
import { isolatedEnvironment } from "../../sandbox/host/environment";
import { Forwarder } from "../../sandbox/host/forwarder";
import { request } from "../../sandbox/host/http";
import { LOOPBACK } from "../../sandbox/host/ports";
import { CHECKOUT, committedCopy } from "../support/consumer";
import { api, expectRun, World } from "../support/world";

// `pulumi package add` takes no port in a Git URL, and so this needs root. It also wants a dot and letters before a slash.
const OWNER = "packages.test";
const PACKAGE_URL = `https://${LOOPBACK}/${OWNER}/flux-bootstrap@v${version}`;
const DB_PASSWORD = "hunter2-of-the-database";
const SLOW = 1_200_000;

const world = World.shared();
let port443: Forwarder;
let env: NodeJS.ProcessEnv;

beforeAll(async () => {
  const { baseUrl, token, caCertificate } = world.git;
  const { directory } = world.sandbox;
  port443 = new Forwarder(443, () => Number(new URL(baseUrl).port));
  await port443.open();
  const SSL_CERT_FILE = join(directory, "ca.pem");
  await writeFile(SSL_CERT_FILE, caCertificate);

  const authorization = `token ${token}`;
  const create = (path: string, body: object) =>
    request(`${baseUrl}/api/v1/${path}`, { method: "POST", body, ca: caCertificate, headers: { authorization } });
  await create("orgs", { username: OWNER });
  await create(`orgs/${OWNER}/repos`, { name: "flux-bootstrap" });
  const push = ["push", `${baseUrl}/${OWNER}/flux-bootstrap.git`, "HEAD:refs/heads/main", `HEAD:refs/tags/v${version}`];
  await run("git", ["-c", `http.extraHeader=Authorization: ${authorization}`, ...push], {
    cwd: await committedCopy(directory),
    env: { ...isolatedEnvironment(), GIT_SSL_CAINFO: SSL_CERT_FILE },
  });

  const names = ["pulumi-language-nodejs-latest", "pulumi-language-python", "pulumi-language-go", "go"] as const;
  const folders = (await Promise.all(names.map(program))).map(dirname);
  await rm(join(world.sandbox.env.PULUMI_HOME, "plugins", "language-nodejs-v3.68.0"), { recursive: true });
  env = {
    PATH: [...folders, world.sandbox.env.PATH].join(delimiter),
    SSL_CERT_FILE,
    PULUMI_IGNORE_AMBIENT_PLUGINS: undefined,
    PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: undefined,
  };
}, SLOW);
afterAll(() => port443?.close());

describe.each(["python", "go"])("the %s example", (language) => {
  let stack: Stack;
  let token: string;

  /** Pulumi's own SDK for Python may print a traceback when the engine stops, so only the component's part is compared. */
  const expectPlainError = (output: string, pattern: RegExp) => {
    const diagnostics = output.slice(output.indexOf("\nDiagnostics:"));
    expect(diagnostics.match(new RegExp(pattern, "g"))).toHaveLength(1);
    const own = diagnostics.split(/\n(?= {2}\S)/).find((block) => pattern.test(block));
    expect(own).toMatch(/^ {2}(flux-bootstrap:index:FluxBootstrap \(flux\)|command:local:Command \(flux-commit\)):\n/);
    expect(diagnostics).not.toMatch(/\n\s+at \S|goroutine/);
  };

  test(
    "adds the package from a Git URL with a tag",
    async () => {
      const dir = join(world.sandbox.directory, language);
      await cp(join(CHECKOUT, "examples", language), dir, { recursive: true });
      const options = { cwd: dir, env: { ...isolatedEnvironment(), ...world.sandbox.env, ...env } };
      await run(await program("pulumi-latest"), ["package", "add", PACKAGE_URL], options);
      if (language === "go") await run(await program("go"), ["mod", "tidy"], options);
      expect(await readFile(join(dir, "Pulumi.yaml"), "utf8")).toContain(version);

      token = await world.git.newToken();
      const config = { context: "sandbox", baseUrl: world.git.baseUrl, repository: world.repository.fullName };
      stack = await world.sandbox.stack({
        dir,
        name: "prod",
        cli: "latest",
        config,
        secrets: { token: "wrong-token", dbPassword: DB_PASSWORD },
        env,
      });
    },
    SLOW,
  );

  test(
    "names an invalid argument",
    async () => {
      await stack.setConfig({ keyGeneration: "0" });
      const result = await stack.preview();
      await stack.setConfig({ keyGeneration: undefined });
      expectPlainError(expectRun(result, false), /keyGeneration: 0 is out of range/);
    },
    SLOW,
  );

  test("names a wrong token, with its remedy", async () => {
    expectPlainError(expectRun(await stack.up(), false), /\[token-rejected\].*\n.*401.*\n\s+Next: Give gitea.token/);
  });

  test("names the cause of a failed phase", async () => {
    await stack.setConfig({}, { token });
    await world.repository.commit({ "clusters/prod/flux-system/gotk-sync.yaml": null });
    await world.repository.protect();
    const result = await stack.up();
    await world.repository.api("DELETE", "/branch_protections/main");
    expectPlainError(expectRun(result, false), /\[protected-branch\].*(\n.*)*?\n\s+Next: Set git.pushBranch/);
  });

  test("previews and bootstraps, and shows and stores no secret", async () => {
    const output = expectRun(await stack.preview("--diff"), true) + expectRun(await stack.up("--diff"), true);
    expect(await stack.outputs()).toEqual({ revision: `main@sha1:${await world.repository.head()}` });
    await world.expectApp();
    expect(await world.repository.deployKeys()).toHaveLength(2);
    expect(await world.secretValue("db_password", "cluster-variables")).toBe(DB_PASSWORD);
    expect((await world.get(`${api.namespace()}/configmaps/cluster-variables`)).data).toEqual({ cluster_name: "prod" });
    expect(await world.repository.read("clusters/prod/flux-system/kustomization.yaml")).toContain("--concurrent");
    const shown = output + (await stack.export());
    for (const secret of [token, DB_PASSWORD, btoa(DB_PASSWORD)]) expect(shown).not.toContain(secret);
  });

  test("previews no change, rotates its keys, and destroys", async () => {
    expectRun(await stack.preview("--expect-no-changes", "--diff"), true);
    await stack.setConfig({ keyGeneration: "2" });
    expectRun(await stack.up(), true);
    expect((await world.repository.deployKeys()).map(({ title }) => title.includes("generation 2"))).toEqual([
      true,
      true,
    ]);
    expectRun(await stack.destroy(), true);
    expect(await world.repository.deployKeys()).toEqual([]);
    await world.expectNoFlux();
    await world.namespaceGone();
  });
});
