import { appendFileSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  type ClusterOptions,
  type ProgramOptions,
  type ProgramStack,
  type Repository,
  type Result,
  type Sandbox,
  SKIP_CHECKPOINTS,
  startSandbox,
  waitFor,
} from "../../sandbox";
import { APP } from "../../sandbox/demo/app";

export const PATH = "clusters/prod";
export const FOLDER = `${PATH}/flux-system`;

/** Arguments for a test that needs no other controller. Each run then has fewer objects to compare. */
export const TWO_CONTROLLERS = { components: ["source-controller", "kustomize-controller"] };

export const api = {
  namespace: (name = "flux-system") => `/api/v1/namespaces/${name}`,
  deployment: (name: string, namespace = "flux-system") => `/apis/apps/v1/namespaces/${namespace}/deployments/${name}`,
  secret: (name = "flux-system") => `/api/v1/namespaces/flux-system/secrets/${name}`,
  source: (name = "flux-system") => `/apis/source.toolkit.fluxcd.io/v1/namespaces/flux-system/gitrepositories/${name}`,
  ociSource: "/apis/source.toolkit.fluxcd.io/v1/namespaces/flux-system/ocirepositories/flux-system",
  root: (name = "flux-system") => `/apis/kustomize.toolkit.fluxcd.io/v1/namespaces/flux-system/kustomizations/${name}`,
  crd: (name: string) => `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${name}`,
  app: "/apis/apps/v1/namespaces/shop/deployments/shop",
};

export { APP };

export const configMap = (name: string, namespace = "default") =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n  namespace: ${namespace}\n`;

/** A program with one component. `options` is the source of its resource options. */
export function programWith(args: object, { name = "flux", options = "{}", before = "" } = {}): string {
  return `
    const pulumi = require("@pulumi/pulumi");
    const { FluxBootstrap } = require("@pulumi-gitops/flux-bootstrap");
    ${before}
    const flux = new FluxBootstrap(${JSON.stringify(name)}, ${JSON.stringify(args)}, ${options});
    for (const key of ["revision", "commit", "url", "namespace", "pushPublicKey", "syncPublicKey"]) exports[key] = flux[key];
    if (${"webhook" in args}) for (const key of ["webhookPath", "webhookService"]) exports[key] = flux[key];
  `;
}

/** Returns the run's output, and puts it in the error too. Set E2E_LOG to a file to keep the output of every run. */
export function expectRun(result: Result, ok: boolean): string {
  if (process.env.E2E_LOG) {
    appendFileSync(
      process.env.E2E_LOG,
      `\n##### ${expect.getState().currentTestName} (${result.seconds}s)\n${result.output}`,
    );
  }
  if (result.ok !== ok) throw new Error(`The run ${ok ? "failed" : "succeeded"}:\n${result.output.slice(-6000)}`);
  return result.output;
}

/** One sandbox, one repository with an app in it, and one stack whose arguments a test changes as it goes. */
export class World {
  sandbox!: Sandbox;
  repository!: Repository;
  stack!: ProgramStack;
  args: Record<string, any> = {};
  private appUid?: string;

  /** Shared by the tests of the enclosing block, which run in order. */
  static shared(
    files: Record<string, string> = {},
    options: ProgramOptions & { cluster?: ClusterOptions } = {},
  ): World {
    const world = new World();
    beforeAll(() => world.start(files, options));
    afterAll(() => world.sandbox?.stop());
    return world;
  }

  async start(
    files: Record<string, string> = {},
    { cluster, ...options }: ProgramOptions & { cluster?: ClusterOptions } = {},
  ): Promise<void> {
    this.sandbox = await startSandbox(cluster);
    this.repository = await this.git.createRepository("fleet", { files: { [`${PATH}/shop.yaml`]: APP, ...files } });
    this.args = {
      version: "v2.8.8",
      kubeconfig: this.cluster.kubeconfigPath,
      path: PATH,
      timeout: "3m",
      ...this.viaGitHub(),
    };
    this.stack = await this.sandbox.program(programWith(this.args), options);
  }

  get cluster() {
    return this.sandbox.cluster;
  }

  get git() {
    return this.sandbox.git;
  }

  viaGitHub(repository = this.repository) {
    return { github: { repository: repository.fullName }, git: { ssh: { hostname: this.git.sshHost } } };
  }

  viaForge(kind: "gitea" | "gitlab", token = this.git.token, repository = this.repository) {
    const { baseUrl, caCertificate } = this.git;
    return {
      github: undefined,
      git: undefined,
      [kind]: { repository: repository.fullName, baseUrl, caCertificate, token },
    };
  }

  /** Arguments for `git.url` with a key of the user's, which is registered here. */
  async viaKey(options: { passphrase?: string; type?: "rsa" | "ecdsa" } = {}, repository = this.repository) {
    const { privateKey, publicKey } = await this.git.newKey(options);
    await repository.addDeployKey(publicKey);
    return { github: undefined, git: { url: repository.sshUrl, ssh: { privateKey, passphrase: options.passphrase } } };
  }

  async set(changes: object, options?: Parameters<typeof programWith>[1]): Promise<void> {
    this.args = { ...this.args, ...changes };
    await this.stack.setSource(programWith(this.args, options));
  }

  /** A successful `up`, after which Flux must have synced and the app must not have been deleted or recreated. */
  async up(...flags: string[]): Promise<string> {
    const output = expectRun(await this.runToEnd("up", flags), true);
    await this.expectSynced();
    return output;
  }

  /** The main promise: Flux has applied the stack's `commit` or a later one, from the source that the arguments name. */
  async expectSynced(): Promise<void> {
    const { branch = "main", path, sync, oci } = this.args;
    if (oci ?? sync?.ref) return this.expectReleaseApplied();
    const { commit, revision } = (await this.stack.outputs()) as Record<"commit" | "revision", string>;
    const source = await this.get(api.source(sync?.name));
    const root = await this.get(api.root(sync?.kustomizationName ?? sync?.name));

    expect(source.spec.url).toBe(this.syncUrl());
    expect(source.spec.ref).toEqual({ branch });
    expect(root.spec).toMatchObject({
      path: `./${path}`,
      sourceRef: { kind: "GitRepository", name: source.metadata.name },
    });
    // A status of an earlier generation may be about another URL or branch.
    expect(source.status.observedGeneration).toBe(source.metadata.generation);

    // An outdated `commit` would make every revision pass.
    const files = ["gotk-components.yaml", "gotk-sync.yaml"].map((name) => `${path}/flux-system/${name}`);
    expect(await this.repository.git(["diff", "--name-only", commit, `refs/heads/${branch}`, "--", ...files])).toBe("");
    await this.expectRevisionSince(commit, "the root's lastAppliedRevision", root.status.lastAppliedRevision);
    await this.expectRevisionSince(commit, "the revision output", revision);

    expect(root.metadata.annotations["flux-bootstrap/held"]).toBeUndefined();
    expect((await this.get(api.deployment("kustomize-controller"))).status.availableReplicas).toBe(1);
    await this.expectApp();
  }

  /** Flux has applied what it fetched for the tag, the range or the digest in the arguments. */
  private async expectReleaseApplied(): Promise<void> {
    const { sync, oci } = this.args;
    const [source, root] = [await this.get(oci ? api.ociSource : api.source()), await this.get(api.root())];
    expect(source.spec.url).toBe(oci?.url ?? this.syncUrl());
    expect(source.spec.ref).toEqual(oci ? { tag: oci.tag, semver: oci.semver, digest: oci.digest } : sync.ref);
    expect(source.status.observedGeneration).toBe(source.metadata.generation);
    expect(root.spec.sourceRef).toEqual({ kind: source.kind, name: source.metadata.name });
    expect(root.status.lastAppliedRevision).toBe(source.status.artifact.revision);
    expect(root.metadata.annotations["flux-bootstrap/held"]).toBeUndefined();
    await this.expectApp();
  }

  async applied(): Promise<string> {
    return (await this.get(api.root())).status.lastAppliedRevision;
  }

  private syncUrl(): string {
    const { github, gitea, gitlab, git, sync } = this.args;
    if (gitea ?? gitlab) return this.git.repository((gitea ?? gitlab).repository.split("/")[1]).sshUrl;
    if (github && git.http) return `${this.sandbox.env.GITHUB_BASE_URL}${github.repository}.git`;
    const url = new URL(sync?.url ?? git.url ?? `ssh://git@${git.ssh.hostname}/${github.repository}`);
    url.host = sync?.ssh?.hostname ?? url.host;
    return url.href;
  }

  private async expectRevisionSince(commit: string, what: string, revision: string): Promise<void> {
    const { branch = "main" } = this.args;
    expect(revision).toMatch(new RegExp(`^${branch}@sha1:[0-9a-f]{40}$`));
    const sha = revision.slice(-40);
    if (!(await this.repository.isAncestor(commit, sha))) {
      throw new Error(`Expected ${what} to be ${commit} or a descendant of it, but it is ${revision}`);
    }
    if (!(await this.repository.isAncestor(sha, `refs/heads/${branch}`))) {
      throw new Error(`Expected ${what} to be on branch ${branch}, but it is ${revision}`);
    }
  }

  async upFails(...flags: string[]): Promise<string> {
    return expectRun(await this.runToEnd("up", flags), false);
  }

  async preview(...flags: string[]): Promise<string> {
    return expectRun(await this.stack.preview(...flags), true);
  }

  async destroy(...flags: string[]): Promise<string> {
    return expectRun(await this.runToEnd("destroy", flags), true);
  }

  /** Nothing kills such a run, so the engine writes the state once. A write after each step is slow. */
  private runToEnd(command: "up" | "destroy", flags: string[]): Promise<Result> {
    return this.stack.run([command, "--yes", "--skip-preview", ...flags], { env: SKIP_CHECKPOINTS });
  }

  async expectClean(...flags: string[]): Promise<void> {
    expect(await this.preview("--expect-no-changes", "--diff", ...flags)).not.toContain("Drift was not checked");
  }

  async expectApp(): Promise<void> {
    const app = await this.get(api.app);
    expect(app?.metadata.deletionTimestamp).toBeUndefined();
    expect(app.metadata.uid).toBe((this.appUid ??= app.metadata.uid));
  }

  async expectNoFlux(): Promise<void> {
    const kinds = "crds,clusterroles,clusterrolebindings,deployments,services,serviceaccounts,networkpolicies";
    expect(await this.cluster.kubectl("get", kinds, "-A", "-l", "app.kubernetes.io/part-of=flux", "-o", "name")).toBe(
      "",
    );
  }

  namespaceGone(): Promise<unknown> {
    return waitFor("the namespace to go", async () => (await this.get(api.namespace())) === undefined);
  }

  get(path: string): Promise<any> {
    return this.cluster.get(path);
  }

  /** The UIDs of Flux's pods. Terminating ones are left out, since a replaced controller may outlast the run. */
  async pods(): Promise<string[]> {
    const { items } = await this.get("/api/v1/namespaces/flux-system/pods");
    return items.flatMap(({ metadata }: any) => (metadata.deletionTimestamp ? [] : [metadata.uid])).sort();
  }

  async secretValue(key: string, name?: string): Promise<string | undefined> {
    const value = (await this.get(api.secret(name))).data[key];
    return value && Buffer.from(value, "base64").toString();
  }

  /** Has Flux fetch now, and waits until the root has tried `revision`, which is the branch's tip by default. */
  async reconcile(revision?: string): Promise<void> {
    const head = revision ?? (await this.repository.head(this.args.branch));
    const request = `reconcile.fluxcd.io/requestedAt=${Date.now()}`;
    await this.cluster.kubectl(
      "annotate",
      "--overwrite",
      "--field-manager=test",
      "-n",
      "flux-system",
      `${this.args.oci ? "ocirepository" : "gitrepository"}/flux-system`,
      request,
    );
    await waitFor(`Flux to try ${head}`, async () => {
      const { status } = await this.get(api.root());
      return (
        status.lastAttemptedRevision.endsWith(head) &&
        status.conditions.find((c: any) => c.type === "Ready").status !== "Unknown"
      );
    });
  }
}

/** A file with the output of the real `flux install --export`. */
export async function exportedManifests(world: World, version: "2.8.3" | "2.8.8"): Promise<string> {
  const path = join(world.stack.dir, `flux-${version}.yaml`);
  writeFileSync(path, (await world.sandbox.flux(["install", "--export"], { version })).stdout);
  return path;
}

/** An unpacked release from the shared folder beside the checkout, when that is there. */
export function sharedRelease(version: string): string | undefined {
  const folder = join(__dirname, "..", "..", "..", "shared", "flux-releases", version);
  return existsSync(folder) ? folder : undefined;
}

/** The resources that a preview or an update lists with an operation, as `op name`. */
export function operations(output: string): string[] {
  const rows = output.matchAll(
    /^ [+~-]{1,2} +\S+:(\w+) (\S+) (create|update|replace|delete)(?!\w| replacement| original)/gm,
  );
  return [...new Set([...rows].map(([, kind, name, operation]) => `${operation} ${kind} ${name}`))].sort();
}
