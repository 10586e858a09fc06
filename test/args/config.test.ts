import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import ts from "typescript";
import { parseRelease } from "../../src/flux/release/parse";
import { renderInstall } from "../../src/flux/render/install";
import { defaultFiles } from "../../src/flux/render/managed-files";
import { renderSecrets } from "../../src/flux/render/secrets";
import { renderVariables } from "../../src/variables/render";
import { publicKeyOf } from "../../src/git/ssh/key";
import { UNKNOWN } from "../../src/lib/unknown";
import {
  AGE_KEY,
  APP,
  APP_KEY,
  CERTIFICATE,
  configOf,
  COSIGN_KEY,
  GPG_KEY,
  HTTPS_URL,
  KNOWN_HOSTS,
  LOCKED_KEY,
  OCI_URL,
  OTHER_KEY,
  problemsOf,
  SSH_KEY,
  SSH_URL,
} from "../support/arguments";
import { deployment, TINY_RELEASE, yamlOf } from "../support/releases";

const TYPES = join(__dirname, "../../src");

/** The dotted path of each member of the public interfaces that has no members of its own. `0` is a list's entry. */
function documentedPaths(): string[] {
  const interfaces = new Map(
    readdirSync(TYPES, { recursive: true, encoding: "utf8" })
      .filter((name) => /\btypes(\/.+)?\.ts$/.test(name))
      .map((name) => readFileSync(join(TYPES, name), "utf8"))
      .flatMap((text) =>
        ts.createSourceFile("args.ts", text, ts.ScriptTarget.Latest, true).statements.filter(ts.isInterfaceDeclaration),
      )
      .map(({ name, members }) => [name.text, members.filter(ts.isPropertySignature)]),
  );
  const expand = (name: string, prefix: string): string[] =>
    interfaces.get(name)!.flatMap((member) => {
      const [path, type] = [prefix + member.name.getText(), member.type!.getText()];
      const nested = type.match(/\w+/g)!.find((word) => interfaces.has(word));
      return nested
        ? expand(nested, `${path}.${type.endsWith("[]") ? "0." : type.startsWith("Record") ? "*." : ""}`)
        : [path];
    });
  return expand("FluxBootstrapArgs", "");
}

function withValue(args: any, path: string, value: unknown): any {
  const [key, ...rest] = path.split(".");
  const member = rest.length > 0 ? withValue(args?.[key], rest.join("."), value) : value;
  return key === "0" ? [member] : { ...args, [key]: member };
}

/** A good value, a bad one, and what else must be set for the argument to make sense. */
type Case = [good: unknown, bad: unknown, beside?: Record<string, unknown>];

const PATCH = "kind: Deployment\napiVersion: apps/v1\nmetadata: {name: a}";
const SSH_PUBLIC_KEY = publicKeyOf({ privateKey: SSH_KEY });
const REQUIRED = ["source-controller", "kustomize-controller"];
const toggle = (value = true, beside?: Case[2]): Case => [value, "true", beside];
const group = (prefix: string, beside: Case[2], cases: Record<string, Case>): Record<string, Case> =>
  Object.fromEntries(
    Object.entries(cases).map(([name, [good, bad, own]]) => [`${prefix}.${name}`, [good, bad, { ...beside, ...own }]]),
  );

const access = (side: string) => ({
  [`${side}.url`]: ["git@example.com:a/b", "example.com"] as Case,
  [`${side}.proxy`]: ["http://me:pw@proxy:3128", "proxy", { [`${side}.url`]: HTTPS_URL, [`${side}.http`]: {} }] as Case,
  ...group(
    `${side}.ssh`,
    {},
    {
      privateKey: [SSH_KEY, "~/.ssh/id_ed25519"],
      passphrase: ["open sesame", "a\nb", { [`${side}.ssh.privateKey`]: LOCKED_KEY }],
      agent: toggle(side === "git"),
      knownHosts: [KNOWN_HOSTS, "SHA256:abc"],
      username: ["gitea", "-oProxyCommand"],
      hostname: ["ssh.example.com:443", "ssh://example.com"],
      hostKeyAlgorithms: [["ssh-ed25519"], ["ssh-rsa\nProxyCommand x"]],
    },
  ),
  ...group(
    `${side}.http`,
    { [`${side}.url`]: HTTPS_URL, [`${side}.http`]: {} },
    {
      username: ["me", "me:pw", { [`${side}.http.password`]: "pw" }],
      password: ["pw", " "],
      bearerToken: ["token", "a\r\nHost: b"],
      caCertificate: [CERTIFICATE, "ca.pem"],
      allowInsecure: toggle(true, { [`${side}.url`]: "http://example.com/a" }),
    },
  ),
  ...group(
    `${side}.githubApp`,
    { [`${side}.url`]: HTTPS_URL, [`${side}.githubApp`]: APP },
    {
      appId: ["7", 7],
      installationId: ["8", "acme"],
      installationOwner: ["acme", "acme/fleet", { [`${side}.githubApp.installationId`]: undefined }],
      privateKey: [APP_KEY, SSH_KEY],
      baseUrl: ["https://ghe.example.com/api/v3", "ghe.example.com"],
    },
  ),
});

const fluxObjectIn = (path: string) =>
  group(
    path,
    { [path]: { kind: "Kustomization", name: "a" } },
    { kind: ["HelmRelease", "Deployment"], name: ["apps", "a/b"], namespace: ["apps", "a.b"] },
  );

const GITHUB = { git: {}, github: { repository: "acme/fleet" } };
const server = { repository: "acme/fleet", baseUrl: "https://git.example.com" };
const forge = (kind: string) =>
  group(
    kind,
    { git: {}, [kind]: server },
    {
      repository: ["https://git.example.com/acme/other.git", "acme/../other"],
      baseUrl: ["https://other.example.com/", "other.example.com"],
      token: [" token\n", "a\r\nHost: b"],
      caCertificate: [CERTIFICATE, "ca.pem"],
      allowInsecure: toggle(true, { [`${kind}.baseUrl`]: "http://git.example.com" }),
      keyTitle: ["prod", ""],
    },
  );

const CASES: Record<string, Case> = {
  version: ["2.8.3", "latest"],
  manifests: ["./manifests.tar.gz", ""],
  kubeconfig: [{ clusters: [] }, "users: []"],
  context: ["staging", 1],
  ...group(
    "github",
    { git: {}, "github.repository": "acme/fleet" },
    { repository: ["acme/other", "fleet"], keyTitle: ["prod", ""] },
  ),
  ...forge("gitlab"),
  ...forge("gitea"),
  "webhook.url": ["https://flux.example.com/", "https://me:pw@flux.example.com", { ...GITHUB, webhook: {} }],
  ...group(
    "commitStatus",
    { ...GITHUB, commitStatus: { token: "a" } },
    { token: ["token", "two words"], name: ["prod", "a\nb"] },
  ),
  ...access("git"),
  ...group(
    "git",
    {},
    {
      authorName: ["Robot", "Robot <robot@example.com>"],
      authorEmail: ["robot@example.com", "a\nb"],
      commitMessageAppendix: ["[ci skip]", ["[ci skip]"]],
      "signing.gpgKeyRing": [GPG_KEY, GPG_KEY.replaceAll("PRIVATE", "PUBLIC")],
      "signing.gpgKeyId": ["0123456789ABCDEF", "--help", { "git.signing.gpgKeyRing": GPG_KEY }],
      "signing.sshKey": [OTHER_KEY, "ssh-ed25519 AAAA"],
      "signing.reusePushKey": toggle(),
      "signing.passphrase": ["pw", "a\nb", { "git.signing.gpgKeyRing": GPG_KEY }],
      push: toggle(false),
      pushBranch: ["flux", "main"],
    },
  ),
  ...access("sync"),
  ...group(
    "sync",
    {},
    {
      existingSecret: toggle(),
      generateKey: [true, "yes", { "git.ssh.privateKey": SSH_KEY }],
      readWriteKey: toggle(),
      provider: ["azure", "gcp"],
      name: ["fleet", "a..b"],
      kustomizationName: ["root", "Root"],
      rootInterval: ["1h", "1d"],
      retryInterval: ["30s", "30"],
      ignore: [["*.md"], "*.md"],
      recurseSubmodules: toggle(),
      sparseCheckout: [["clusters"], ["apps"]],
      "ref.tag": ["v1.4.0", "v1..4"],
      "ref.semver": ["1.x", "latest"],
      "verify.publicKeys": [[SSH_PUBLIC_KEY], [SSH_KEY], { version: "v2.9.0", "git.pushBranch": "flux" }],
      "verify.mode": [
        "Tag",
        "all",
        { version: "v2.9.0", "sync.ref.tag": "v1", "sync.verify.publicKeys": [SSH_PUBLIC_KEY] },
      ],
    },
  ),
  ...group(
    "oci",
    { git: undefined, "oci.url": OCI_URL },
    {
      url: [`${OCI_URL}-2`, `${OCI_URL}:v1`],
      tag: ["v1", "v1+build"],
      semver: ["1.x", "latest"],
      digest: [`sha256:${"a".repeat(64)}`, "abc"],
      insecure: toggle(),
      username: ["me", "", { "oci.password": "pw" }],
      password: ["pw", "a\nb", { "oci.username": "me" }],
      existingSecret: ["pull", "Pull"],
      provider: ["aws", "github"],
      caCertificate: [CERTIFICATE, "ca.pem"],
      proxy: ["http://me:pw@proxy:3128", "proxy"],
      "verify.publicKeys": [[COSIGN_KEY], ["cosign.pub"]],
      "verify.identities.0.issuer": ["^https://ci$", "", { "oci.verify.identities.0.subject": "^a$" }],
      "verify.identities.0.subject": ["^a$", "", { "oci.verify.identities.0.issuer": "^https://ci$" }],
    },
  ),
  path: ["./", "../prod"],
  branch: ["prod", "--force"],
  namespace: ["flux", "flux.system"],
  components: [REQUIRED, ["source-controller"]],
  componentsExtra: [["source-watcher"], ["a,b"]],
  registry: ["registry.example.com/flux", "me:pw@example.com"],
  imagePullSecret: ["pull", "Pull"],
  ...group(
    "registryCredentials",
    { imagePullSecret: "pull", registryCredentials: { username: "a", password: "b" } },
    {
      username: ["me", ""],
      password: ["pw", "a\nb"],
    },
  ),
  tolerationKeys: [["example.com/role"], ["role=infra"]],
  watchAllNamespaces: toggle(false),
  networkPolicy: toggle(false),
  logLevel: ["debug", "warn"],
  clusterDomain: ["k8s.example.com", "my domain"],
  interval: ["5m", "0s"],
  secretName: ["git", "git_auth"],
  sshKeyAlgorithm: ["rsa", "dsa"],
  sshEcdsaCurve: ["p256", "p224"],
  sshRsaBits: [4096, 1024],
  keyGeneration: [2, 1.5],
  "patches.0.patch": [PATCH, "patch.yaml"],
  ...group(
    "patches.0.target",
    { "patches.0": { patch: PATCH, target: {} } },
    {
      group: ["apps", 1],
      version: ["v1", ""],
      kind: ["Deployment", ""],
      name: [".*-controller", ""],
      namespace: ["flux-system", ""],
      labelSelector: ["a=b", { a: "b" }],
      annotationSelector: ["a=b", { a: "b" }],
    },
  ),
  ...group(
    "tolerations.0",
    { "tolerations.0.key": "a" },
    {
      key: ["b", "a b"],
      operator: ["Exists", "In"],
      value: ["infra", "a b"],
      effect: ["NoSchedule", "Never"],
      tolerationSeconds: [0, -1, { "tolerations.0.effect": "NoExecute" }],
    },
  ),
  nodeSelector: [{ role: "infra" }, { role: true }],
  "resources.*.requests": [{ cpu: "50m" }, { cpu: "50 m" }],
  "resources.*.limits": [{ memory: "2Gi" }, { memory: "2GB" }],
  serviceAccountAnnotations: [{ "*": { "example.com/role": "a" } }, { "image-controller": {} }],
  "proxy.httpProxy": ["http://proxy:3128", "http://me:pw@proxy"],
  "proxy.httpsProxy": ["http://proxy:3128", "ftp://proxy"],
  "proxy.noProxy": [["10.0.0.0/8"], [""], { proxy: {} }],
  "multitenancy.defaultServiceAccount": ["tenant", "a b", { multitenancy: {} }],
  "decryption.ageKey": [AGE_KEY, "age1public"],
  "decryption.secretName": ["sops", "SOPS", { decryption: {} }],
  ...group(
    "variables",
    { variables: {} },
    {
      values: [{ CLUSTER: "prod" }, { "cluster-name": "prod" }],
      secrets: [{ PASSWORD: "pw" }, { PASSWORD: "pw\n" }],
      name: ["settings", "Settings"],
      root: toggle(false),
    },
  ),
  size: ["large", "huge"],
  "storage.size": ["10Gi", "10"],
  "storage.storageClass": ["fast", "Fast", { "storage.size": "1Gi" }],
  "sharding.shards": [["blue"], ["Blue"]],
  platform: ["openshift", "eks"],
  commonLabels: [{ team: "platform" }, { "app.kubernetes.io/part-of": "mine" }],
  commonAnnotations: [{ owner: "Platform team" }, { "kustomize.toolkit.fluxcd.io/prune": "enabled" }],
  priorityClassName: ["gitops", "Git Ops"],
  featureGates: [{ "helm-controller": { OOMWatch: true } }, { "image-controller": { OOMWatch: true } }],
  rootResources: [["../../apps"], ["../../../apps"]],
  ...fluxObjectIn("waitFor.0"),
  ...fluxObjectIn("beforeFlux.0"),
  allow: [["downgrade"], ["everything"]],
  allowPrune: [["Deployment/shop/web", "Namespace/shop"], ["shop/web"]],
  timeout: ["1h", "soon"],
  maxRestarts: [0, 11],
  previewRef: ["refs/pull/12/head", "--upload-pack=x"],
  previewReportFile: ["report.md", 1],
  requireDriftCheck: toggle(),
  ...group(
    "destroy.keep.0",
    { "destroy.drain": true, "destroy.keep.0": { kind: "Kustomization", name: "a" } },
    { kind: ["Namespace", "Deployment"], name: ["cni", "a/b"], namespace: ["apps", "a.b"] },
  ),
  ...group(
    "destroy",
    {},
    {
      drain: toggle(),
      drainTimeout: ["1h", "soon", { "destroy.drain": true }],
      keepNamespace: toggle(),
      deleteGitFiles: toggle(),
      forgetUnreachable: toggle(),
    },
  ),
};

/** The component reads these from the config as they are. Every other one must show in what is made from the config. */
const PASSED_ON =
  /^(manifests|kubeconfig|context|\w+\.keyTitle|webhook.*|commitStatus.name|sync\.ssh\.agent|waitFor.*|beforeFlux.*|allow.*|maxRestarts|requireDriftCheck|preview.*|destroy.*)$/;

const extra = ["source-controller", "helm-controller", "notification-controller", "source-watcher"].map((name) => [
  `${name}.yaml`,
  yamlOf(deployment(name, ["--storage-adv-addr=source-controller.$(RUNTIME_NAMESPACE).svc.cluster.local."])),
]);
const release = parseRelease({ ...TINY_RELEASE, ...Object.fromEntries(extra) });

function effectOf(args: object, path: string): unknown {
  if (problemsOf(args).length > 0) return "refused";
  const config = configOf(args);
  if (PASSED_ON.test(path)) return config;
  const { managedFiles } = renderInstall(config, { ...release, version: config.version! });
  const uncommitted = [...renderSecrets(config, undefined), ...renderVariables(config)];
  return [defaultFiles(managedFiles), uncommitted, config.source, config.timeoutSeconds];
}

describe.each(Object.entries(CASES))("%s", (path, [good, bad, beside = {}]) => {
  const base = Object.entries(beside).reduce((args, [at, value]) => withValue(args, at, value), {
    git: { url: SSH_URL },
  });
  const set = (value: unknown) => withValue(base, path, value);
  const shown = path.replaceAll(".0", "[0]").replace(".*", '["*"]');

  test("takes a good value, which has an effect", () => {
    expect(problemsOf(set(good))).toEqual([]);
    expect(effectOf(set(good), path)).not.toEqual(effectOf(set(undefined), path));
  });

  test("refuses a bad value with its path and a fix", () => {
    const [problem] = problemsOf(set(bad));
    expect(problem.slice(0, shown.length)).toBe(shown);
    expect(problem).toMatch(/: .+; .+[^.]$/);
  });

  test("in a preview, takes an unknown or asks for a plain value", () => {
    const problems = problemsOf(set(UNKNOWN));
    expect(problems.slice(0, 1)).toEqual(
      problems.length > 0 ? [expect.stringContaining(`${shown}: decides which resources`)] : [],
    );
  });

  test("keeps a secret out of its messages", () => {
    const secrets = [
      "hunter2",
      " hunter2 !\n",
      "https://me:hunter2@example.com/a?b",
      "hunter2: [",
      "../hunter2",
      "v1.2.3-hunter2",
    ];
    for (const secret of secrets) {
      const value = Array.isArray(good) ? [secret] : secret;
      expect(
        problemsOf(set(value), { secretPaths: [shown + (Array.isArray(good) ? "[0]" : "")] }).join(),
      ).not.toContain("hunter2");
    }
  });
});

test("the cases above, the interfaces and the schema have the same members", () => {
  const paths = documentedPaths();
  expect(Object.keys(CASES).sort()).toEqual(paths.toSorted());
  const membersOf = (parent: string) => [
    ...new Set(paths.filter((path) => path.startsWith(parent)).map((path) => path.slice(parent.length).split(".")[0])),
  ];
  for (const parent of new Set(paths.map((path) => path.replace(/\w+$/, "")))) {
    const problem = problemsOf(withValue({}, `${parent}bogus`, 1)).find((line) => line.includes("bogus"))!;
    expect(problem.split("use one of ")[1].split(", ").sort()).toEqual(membersOf(parent).sort());
  }
});

test("every problem is reported together", () => {
  expect(() =>
    configOf({
      path: undefined,
      version: "2.8",
      git: { url: SSH_URL, ssh: { private_key: SSH_KEY } },
      keyGeneration: "2",
    }),
  ).toThrow(
    [
      "flux has 4 invalid arguments:",
      "path: is required; set it",
      'version: "2.8" is not one exact release; write it like "v2.8.8"',
      'git.ssh.private_key: is not an argument; write "privateKey"',
      "keyGeneration: is a string; pass a whole number",
    ].join("\n  "),
  );
});

test.each<[string, object]>([
  ["version", { version: undefined }],
  ["kubeconfig", { context: undefined }],
  ["kubeconfig", { kubeconfig: Symbol("not plain data") }],
  ["registryCredentials", { registryCredentials: { username: "a", password: "b" } }],
  ["secretName", { imagePullSecret: "flux-system" }],
  ["git.pushBranch", { git: { url: SSH_URL, push: false, pushBranch: "a" } }],
  ["git.signing", { git: { url: SSH_URL, signing: { sshKey: SSH_KEY, reusePushKey: true } } }],
  ["git.signing.reusePushKey", { git: { url: HTTPS_URL, http: {}, signing: { reusePushKey: true } } }],
  ["git.signing.gpgKeyId", { git: { url: SSH_URL, signing: { sshKey: SSH_KEY, gpgKeyId: "01234567" } } }],
  ["destroy.deleteGitFiles", { git: { url: SSH_URL, push: false }, destroy: { deleteGitFiles: true } }],
  ["destroy.drainTimeout", { destroy: { drainTimeout: "1h" } }],
  ["destroy.keep[0]", { destroy: { keep: [{ kind: "HelmRelease", name: "cni" }] } }],
  ["destroy.keep[0].namespace", { destroy: { keep: [{ kind: "Namespace", name: "a", namespace: "a" }] } }],
  ["webhook", { webhook: { url: "https://flux.example.com" } }],
  ["commitStatus", { ...GITHUB, components: REQUIRED, commitStatus: { token: "a" } }],
  ["commitStatus", { gitea: { ...server, baseUrl: "https://example.com/gitea" }, commitStatus: { token: "a" } }],
  ["webhook.url", { gitlab: server, webhook: { url: "http://flux.example.com" } }],
  ["gitea", { gitlab: server, gitea: server }],
  ["sync.ref", { sync: { ref: { tag: "v1", semver: "1.x" } } }],
  ["git", { oci: { url: OCI_URL }, git: { url: SSH_URL } }],
  ["sync.ref", { oci: { url: OCI_URL }, sync: { ref: { tag: "v1" } } }],
  ["oci", { oci: { url: OCI_URL, tag: "v1", semver: "1.x" } }],
  ["oci.existingSecret", { oci: { url: OCI_URL, provider: "aws", existingSecret: "pull" } }],
  ["oci.verify", { oci: { url: OCI_URL, verify: {} } }],
  ["waitFor[0]", { components: REQUIRED, waitFor: [{ kind: "HelmRelease", name: "a" }] }],
  ["beforeFlux[0]", { components: REQUIRED, beforeFlux: [{ kind: "HelmRelease", name: "a" }] }],
  ["patches[0].target", { patches: [{ patch: "- op: remove\n  path: /a" }] }],
  ["patches[0].target", { patches: [{ patch: "spec: {replicas: 2}" }] }],
  ["patches[0].patch", { patches: [{ patch: `${PATCH}\n---\n${PATCH}` }] }],
  ["tolerations[0]", { tolerations: [{ value: "a" }] }],
  ["tolerations[0].value", { tolerations: [{ operator: "Exists", value: "a" }] }],
  ["tolerations[0].effect", { tolerations: [{ key: "a", tolerationSeconds: 1 }] }],
  ["rootResources[0]", { rootResources: ["https://me:pw@example.com/base"] }],
])("%s is refused in case %#", (path, args) => {
  expect(problemsOf(args).map((problem) => problem.split(": ")[0])).toEqual([path]);
});

test("no value crashes the reader", () => {
  fc.assert(
    fc.property(
      fc.constantFrom(...Object.keys(CASES)),
      fc.oneof(fc.jsonValue(), fc.string({ unit: "binary" })),
      (path, value) => {
        for (const problem of problemsOf(withValue({ git: { url: SSH_URL } }, path, value)))
          expect(problem).toMatch(/^[a-z]/);
      },
    ),
    { seed: 2, numRuns: 1000 },
  );
});

test("consent to every deletion is refused with its upgrade step", () => {
  expect(problemsOf({ allow: ["prune"] })).toEqual([expect.stringMatching(/^allow.*no longer accepted.*allowPrune/)]);
});

describe("values that arrived as secrets", () => {
  test("stay secret once normalized", () => {
    const url = "git@git.example.com:acme/fleet.git";
    const { secretValues: secrets } = configOf(
      { git: { url }, path: "./a/", kubeconfig: "/k " },
      { secretPaths: ["git.url", "path", "kubeconfig"] },
    );
    expect(secrets).toEqual(new Set([SSH_URL, "a", "/k"]));
  });

  test("make no other value secret when they are credentials or parts of a kubeconfig", () => {
    const args = {
      kubeconfig: { apiVersion: "v1", clusters: [] },
      git: { url: HTTPS_URL, http: { password: "flux" } },
    };
    expect(
      configOf(args, { secretPaths: ["kubeconfig", "kubeconfig.apiVersion", "git.http.password"] }).secretValues,
    ).toEqual(new Set());
  });

  test.each([
    ["patches[0].patch", { patches: [{ patch: PATCH }] }],
    ["git.commitMessageAppendix", { git: { url: SSH_URL, commitMessageAppendix: "a" } }],
    ['serviceAccountAnnotations["*"]["a/b"]', { serviceAccountAnnotations: { "*": { "a/b": "c" } } }],
    ["proxy.noProxy[0]", { proxy: { noProxy: ["a"] } }],
  ])("cannot be %s, which is committed", (path, args) => {
    expect(problemsOf(args, { secretPaths: [path] })).toEqual([expect.stringContaining(`${path}: is a Pulumi secret`)]);
  });

  test("go from variables.values into the Secret, and leave equal plain values alone", () => {
    const args = { variables: { values: { A: "prod", B: "prod" } }, commonLabels: { env: "prod" } };
    const { variables } = configOf(args, { secretPaths: ["variables.values.A"] });
    expect([variables!.values, variables!.secrets]).toEqual([{ B: "prod" }, { A: "prod" }]);
  });

  test("are not named by the rules between arguments", () => {
    const args = { github: { repository: "hunter2/fleet" }, path: "hunter2", sync: { sparseCheckout: ["a"] } };
    const github = { baseUrl: "https://api.github.com/", owner: "acme" };
    expect(problemsOf(args, { forgeSettings: github, secretPaths: ["github.repository", "path"] })).toEqual(
      Array(2).fill(expect.not.stringContaining("hunter2")),
    );
  });
});
