import { execFile } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import fc from "fast-check";
import { program } from "../../../sandbox/programs";
import { obtainRelease } from "../../../src/flux/release/obtain";
import { parseRelease } from "../../../src/flux/release/parse";
import type { Release } from "../../../src/flux/release/release";
import { type InstallOptions, renderComponents } from "../../../src/flux/render/components";
import { renderSync } from "../../../src/flux/render/sync";
import { idOf } from "../../../src/kube/object";
import { parseManifests } from "../../../src/kube/parse-manifests";
import type { Json } from "../../../src/lib/json";
import { emitYaml } from "../../../src/lib/yaml/emit";
import { configOf } from "../../support/arguments";
import { archiveOf, assetsOf, DEFAULT_OPTIONS, yamlOf } from "../../support/releases";
import { serve } from "../../support/servers";

const SEED = 20260101;
const REQUIRED = ["source-controller", "kustomize-controller"];
const OPTIONAL = [
  "helm-controller",
  "notification-controller",
  "image-reflector-controller",
  "image-automation-controller",
  "source-watcher",
];
const ALL = [...REQUIRED, ...OPTIONAL];

/** Unpacked releases, by version. Flux's manifests are not committed, so tests that need them may be skipped. */
const RELEASES = join(__dirname, "../../../../shared/flux-releases");
const withReleases = existsSync(RELEASES) ? test : test.skip;

const scratch = mkdtempSync(join(tmpdir(), "rendering-"));
const environment = { ...process.env };
let assets: Record<string, Buffer | string> = {};
let server: Awaited<ReturnType<typeof serve>>;

beforeAll(async () => {
  server = await serve(({ url }, response) => response.writeHead(url! in assets ? 200 : 404).end(assets[url!]));
});

afterEach(() => {
  process.env = { ...environment };
  assets = {};
});

afterAll(() => {
  server.stop();
  rmSync(scratch, { recursive: true });
});

async function run(path: string, ...args: string[]): Promise<string> {
  const env = { ...environment, KUBECONFIG: join(scratch, "no-cluster") };
  return (await promisify(execFile)(path, args, { env, maxBuffer: 2 ** 26 })).stdout;
}

function save(files: Record<string, string | Buffer>): string {
  const folder = mkdtempSync(join(scratch, "files-"));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return folder;
}

function publishedFiles(version: string): Record<string, string> {
  const folder = join(RELEASES, version);
  return Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), "utf8")]));
}

function obtain(version: string, manifests?: string) {
  const context = { deadline: Date.now(), report: () => undefined };
  return obtainRelease({ version, manifests, components: ALL }, context, server.url);
}

const name = fc.oneof(
  fc.stringMatching(/^[a-z][a-z0-9-]{3,40}[a-z0-9]$/),
  fc.constantFrom("flux-system", "flux-system-2", "controller", "egress", "default"),
);

const installOptions = fc.record({
  namespace: name,
  components: fc
    .subarray(OPTIONAL)
    .chain((some) => fc.shuffledSubarray([...REQUIRED, ...some], { minLength: some.length + 2 })),
  registry: fc.constantFrom("ghcr.io/fluxcd", "", "registry.example.com:5000/a/b", "mirror.example.com/flux/"),
  imagePullSecret: fc.option(name, { nil: undefined }),
  tolerationKeys: fc.array(fc.oneof(name, fc.constantFrom("node.kubernetes.io/dedicated", "on", "123")), {
    maxLength: 3,
  }),
  watchAllNamespaces: fc.boolean(),
  networkPolicy: fc.boolean(),
  logLevel: fc.constantFrom("debug", "info", "error"),
  clusterDomain: fc.oneof(fc.constant("cluster.local"), fc.domain()),
});

function exportWith(flux: string, options: Omit<InstallOptions, "version">): Promise<string> {
  return run(
    flux,
    ...["install", "--export", `--namespace=${options.namespace}`, `--registry=${options.registry}`],
    `--components=${options.components}`,
    `--image-pull-secret=${options.imagePullSecret ?? ""}`,
    `--toleration-keys=${options.tolerationKeys}`,
    `--watch-all-namespaces=${options.watchAllNamespaces}`,
    `--network-policy=${options.networkPolicy}`,
    `--log-level=${options.logLevel}`,
    `--cluster-domain=${options.clusterDomain}`,
  );
}

describe.each([
  ["v2.8.8", "flux"],
  ["v2.8.3", "flux-2.8.3"],
] as const)("gotk-components.yaml equals the export of flux %s", (version, cli) => {
  const unusual = {
    ...DEFAULT_OPTIONS,
    namespace: "controller",
    components: ALL.toReversed(),
    registry: "registry.example.com:5000/flux",
    imagePullSecret: "pull",
    tolerationKeys: ["a", "b"],
    watchAllNamespaces: false,
    logLevel: "debug",
    clusterDomain: "example.internal",
  };
  // The CLI is slow, so every source is held against the same exports.
  const cases: { options: InstallOptions; text: string }[] = [];
  let flux: string;

  beforeAll(async () => {
    flux = await program(cli);
    for (const options of [unusual, ...fc.sample(installOptions, { seed: SEED + cli.length, numRuns: 10 })]) {
      cases.push({ options: { ...options, version }, text: await exportWith(flux, options) });
    }
  });

  beforeEach(() => {
    process.env.XDG_CACHE_HOME = save({});
  });

  function expectParity(release: Release, some = cases): void {
    for (const { options, text } of some) expect(renderComponents(release, options).text).toBe(text);
  }

  test("from an export made with other options", async () => {
    expectParity(await obtain(version, join(save({ "flux.yaml": cases[0]!.text }), "flux.yaml")));
  });

  test("from an export of only some components", () => {
    const partial = cases.filter(({ options }) => options.components.length < ALL.length).slice(0, 3);
    expect(partial).toHaveLength(3);
    for (const one of partial) expectParity(parseRelease({ exported: one.text }), [one]);
  });

  test("from the CLI on PATH, and then from the cache", async () => {
    process.env.PATH = dirname(flux);
    expectParity(await obtain(version));
    process.env.PATH = save({});
    expectParity(await obtain(version));
  });

  async function expectParityFromFiles(files: Record<string, string>): Promise<void> {
    const archive = await archiveOf(files);
    assets = assetsOf(version, archive);
    process.env.PATH = save({});
    const fromFolder = await obtain(version, save(files));
    expectParity(fromFolder);
    const paths = [join(save({ archive }), "archive"), `${server.url}/download/${version}/manifests.tar.gz`];
    for (const manifests of [...paths, undefined]) {
      process.env.XDG_CACHE_HOME = save({});
      expect(await obtain(version, manifests)).toEqual(fromFolder);
    }
  }

  if (version === "v2.8.8") {
    withReleases("from the release as a folder, an archive, a URL and a download", () =>
      expectParityFromFiles(publishedFiles(version)),
    );
  } else {
    test("from an export split up again as a folder, an archive, a URL and a download", () => {
      const { components, policies, rbac } = parseRelease({ exported: cases[0]!.text });
      const files = Object.entries({ ...components, policies, rbac });
      return expectParityFromFiles(Object.fromEntries(files.map(([stem, all]) => [`${stem}.yaml`, yamlOf(...all)])));
    });
  }
});

withReleases.each(["v2.7.5", "v2.9.4"])("Flux %s renders whole", (version) => {
  const files = publishedFiles(version);
  const release = parseRelease(files);
  // Kustomize wrote these files, so they also test the parser and the emitter together.
  for (const component of ALL) expect(yamlOf(...release.components[component]!)).toBe(files[`${component}.yaml`]);

  const { objects } = renderComponents(release, { ...DEFAULT_OPTIONS, version, namespace: "ops", components: ALL });
  expect(objects).toHaveLength(
    1 +
      Object.values(files)
        .join("")
        .match(/^kind: /gm)!.length,
  );
  expect(objects.map(idOf)).toEqual(expect.arrayContaining(ALL.map((component) => `Deployment/ops/${component}`)));
  expect(JSON.stringify(objects.filter(({ kind }) => kind !== "CustomResourceDefinition"))).not.toContain(
    "flux-system",
  );
});

test("gotk-sync.yaml equals what flux create exports", async () => {
  const flux = await program("flux");
  const syncOptions = fc.record({
    namespace: name,
    sourceName: name,
    kustomizationName: name,
    secretName: name,
    url: fc.constantFrom("ssh://git@example.com:2222/a/b.git", "https://example.com/a/_git/b%20c"),
    branch: fc.constantFrom("main", "release/1.x", "1.10", "on", "2024-01-02", "#7"),
    path: fc.constantFrom("./", "./clusters/prod", `./${"a folder ".repeat(12)}z`),
    interval: fc.constantFrom("30s", "1m0s", "1h30m0s"),
    recurseSubmodules: fc.boolean(),
    sparseCheckout: fc.array(name, { maxLength: 2 }),
    provider: fc.constantFrom(undefined, "github", "azure"),
  });
  const property = fc.asyncProperty(syncOptions, async (options) => {
    const common = ["--export", `--namespace=${options.namespace}`];
    const [source, kustomization] = await Promise.all([
      run(
        flux,
        ...["create", "source", "git", options.sourceName, ...common, `--url=${options.url}`],
        ...[`--branch=${options.branch}`, `--interval=${options.interval}`, `--secret-ref=${options.secretName}`],
        ...[`--recurse-submodules=${options.recurseSubmodules}`, `--sparse-checkout-paths=${options.sparseCheckout}`],
        ...(options.provider ? [`--provider=${options.provider}`] : []),
      ),
      run(
        flux,
        ...["create", "kustomization", options.kustomizationName, ...common, `--source=${options.sourceName}`],
        ...[`--path=${options.path}`, "--prune", "--interval=10m"],
      ),
    ]);
    const { namespace, secretName, branch, path, interval, url, recurseSubmodules, sparseCheckout, provider } = options;
    const git = { url, http: url.startsWith("http") ? {} : undefined };
    const sync = { name: options.sourceName, kustomizationName: options.kustomizationName };
    const config = configOf({ namespace, secretName, branch, path, interval, git, sync });
    // Read by themselves, because the CLI exports combinations that our arguments refuse.
    const { spec } = configOf({
      path: sparseCheckout[0] ?? "a",
      git,
      branch,
      sync: { recurseSubmodules, sparseCheckout },
    }).source;
    const { text, objects } = renderSync({ ...config, source: { ...config.source, spec: { ...spec, provider } } });
    expect(text).toBe(`# This manifest was generated by flux. DO NOT EDIT.\n${source}${kustomization}`);
    expect(objects).toEqual(parseManifests(source + kustomization, "the export"));
  });
  await fc.assert(property, { seed: SEED, numRuns: 12 });
});

test("the emitter writes what kustomize writes", async () => {
  const joined = (pieces: string[], maxLength: number) =>
    fc.array(fc.constantFrom(...pieces), { maxLength, size: "max" }).map((chosen) => chosen.join(""));
  const prose = ["word", "a-rather-long-word", " ", " ", " ", "é"];
  const string = fc.oneof(
    joined([..."0189_-+.:eExob"], 6),
    joined([..." \n\t'\"\\#:-?,[{&*!|>%@`~=<a", "---", "...", "\u00a0", "\u2028", "\ufeff", "\r", "\x1b", "😀"], 4),
    joined(prose, 60),
    ...[["'", ": "], ["\n"], ["\t", '"'], ["\u2028"]].map((more) => joined([...prose, ...more], 60)),
    fc.constantFrom("y", "No", "null", ".inf", "2024-02-29", "2023-02-29", "2024-1-2T3:04:05Z", "2024-01-02 03:04:05"),
  );
  // go-yaml's order is not transitive where digits and letters mix, so keys with digits are a fixed set.
  const key = fc.oneof(
    { arbitrary: joined([..."abB_-."], 4), weight: 4 },
    string.filter((text) => text !== "<<" && !/\d/.test(text)),
  );
  const number = fc.oneof(
    fc.integer(),
    fc.double({ noNaN: true, min: -1e12, max: 1e12 }).map((value) => value + 0),
  );
  const { value } = fc.letrec<{ value: Json }>((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      { arbitrary: string, weight: 6 },
      fc.oneof(number, fc.boolean()),
      fc.array(tie("value"), { maxLength: 3 }),
      fc.dictionary(key, tie("value"), { maxKeys: 4 }),
    ),
  }));
  const numbered = Object.fromEntries(
    ["a1", "a2", "a10", "a01", "a100", "a19", "v1", "v1beta2"].map((key) => [key, 1]),
  );
  const objects = [numbered, ...fc.sample(value, { seed: SEED, numRuns: 3000 })].map((data) => ({ data }));

  const folder = join(scratch, "overlay");
  mkdirSync(folder);
  const document = { apiVersion: "example.com/v1", kind: "Sample", metadata: { name: "a" }, objects };
  const ascii = JSON.stringify(document).replace(
    /[^\x20-\x7e]/gu,
    (c) => `\\U${c.codePointAt(0)!.toString(16).padStart(8, "0")}`,
  );
  writeFileSync(join(folder, "sample.yaml"), `# YAML, for its escapes\n${ascii}\n`);
  writeFileSync(join(folder, "kustomization.yaml"), "resources: [sample.yaml]\n");
  const built = await run(await program("kustomize"), "build", folder);

  const [ours, theirs] = [emitYaml(document), built].map((text) => text.split(/^(?=- data:)/m)) as [string[], string[]];
  expect(ours).toHaveLength(theirs.length);
  ours.forEach((text, index) => expect(text).toBe(theirs[index]));
});
