import { readFileSync } from "node:fs";
import { join } from "node:path";
import { conda } from "./conda";
import { debian, type DebianPackages } from "./debian";
import { download } from "./download";
import { goBuild, type GoBuild } from "./go";
import { onPath } from "./path";
import { locate, type Source } from "./source";
import { standIn } from "./stand-in";

const OS = process.platform;
const ARCH = process.arch === "x64" ? "amd64" : process.arch;
const KUBERNETES = "1.34.3";

const GO_DIGEST =
  "github.com/opencontainers/go-digest=github.com/opencontainers/go-digest@v1.0.1-0.20220411205349-bde1400a84be";

const FLUX_CONTROLLERS: GoBuild = {
  name: "flux-controllers-1.9.6",
  isMeasured: true,
  require: ["github.com/fluxcd/source-controller@v1.9.6", "github.com/fluxcd/kustomize-controller@v1.9.6"],
  // Go ignores the replacements of a dependency, so the controllers' own are repeated here.
  replace: ["github.com/fluxcd/pkg/artifact=github.com/fluxcd/pkg/artifact@v0.18.0", GO_DIGEST],
  programs: {
    "source-controller": "github.com/fluxcd/source-controller",
    "kustomize-controller": "github.com/fluxcd/kustomize-controller",
  },
};

// The controller's own fork of Helm is not needed to install, upgrade and uninstall a release.
const HELM_CONTROLLER: GoBuild = {
  name: "helm-controller-1.6.3",
  require: ["github.com/fluxcd/helm-controller@v1.6.3", "helm.sh/helm/v4@v4.2.4"],
  replace: [GO_DIGEST],
  programs: { "helm-controller": "github.com/fluxcd/helm-controller" },
};

const NOTIFICATION_CONTROLLER: GoBuild = {
  name: "notification-controller-1.9.3",
  require: ["github.com/fluxcd/notification-controller@v1.9.3"],
  programs: { "notification-controller": "github.com/fluxcd/notification-controller" },
};

const KUBERNETES_PROVIDER: GoBuild = {
  name: "pulumi-kubernetes-4.25.0",
  isMeasured: true,
  require: ["github.com/pulumi/pulumi-kubernetes/provider/v4@v4.0.0-20260115033456-f47bc2d6f199"],
  replace: ["github.com/pulumi/pulumi-kubernetes/sdk/v4=./sdk"],
  programs: { "pulumi-resource-kubernetes": "." },
  stamp: "github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/version.Version=4.25.0",
  sources: join(__dirname, "kubernetes-provider"),
};

// The last release whose Go module holds the language host. It runs programs under both CLIs.
const LANGUAGE_HOST: GoBuild = {
  name: "pulumi-language-nodejs-3.68.0",
  require: ["github.com/pulumi/pulumi/sdk/v3@v3.68.0"],
  programs: { "pulumi-language-nodejs": "github.com/pulumi/pulumi/sdk/v3/nodejs/cmd/pulumi-language-nodejs" },
};

const YAML_HOST: GoBuild = {
  name: "pulumi-language-yaml-1.25.0",
  require: ["github.com/pulumi/pulumi-yaml@v1.25.0"],
  programs: { "pulumi-language-yaml": "github.com/pulumi/pulumi-yaml/cmd/pulumi-language-yaml" },
};

// Needs Go 1.26.6, which an older Go fetches by itself unless GOTOOLCHAIN forbids it.
const LATEST_CLI: GoBuild = {
  name: "pulumi-3.277.0",
  require: ["github.com/pulumi/pulumi/pkg/v3@v3.277.0"],
  programs: { pulumi: "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi" },
  stamp: "github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=3.277.0",
};

const STAND_IN_CONTAINER: GoBuild = {
  name: "stand-in-container-2",
  require: [],
  programs: { "stand-in-container": "." },
  sources: join(__dirname, "stand-in-container"),
};

const NODE_PACKAGES: DebianPackages = {
  name: "node-1",
  packages: ["containerd", "runc", "containernetworking-plugins", "nftables", "iproute2"],
  programs: [
    "usr/bin/containerd",
    "usr/bin/containerd-shim-runc-v2",
    "usr/bin/ctr",
    "usr/sbin/runc",
    "usr/sbin/nft",
    "bin/ip",
    "usr/lib/cni/bridge",
    "usr/lib/cni/host-local",
    "usr/lib/cni/loopback",
  ],
};

/** The plugin version that the installed SDK of a provider asks the engine for. */
export function pluginVersion(provider: string): string {
  const manifest = join(__dirname, "..", "..", "node_modules", "@pulumi", provider, "package.json");
  return (JSON.parse(readFileSync(manifest, "utf8")) as { version: string }).version;
}

const release = (repository: string, tag: string, asset: string, file: string): Source =>
  download(`https://github.com/${repository}/releases/download/${tag}/${asset}`, file);

const kubernetes = (file: string, condaPackage: string): Source[] => [
  onPath(file, { args: file === "kubectl" ? ["version", "--client"] : ["--version"], fits: /v1\.3[3-5]\./ }),
  download(`https://dl.k8s.io/release/v${KUBERNETES}/bin/${OS}/${ARCH}/${file}`, file),
  conda(`${condaPackage}=${KUBERNETES}`, file),
];

const flux = (version: string): Source[] => [
  onPath("flux", { args: ["--version"], fits: new RegExp(` ${version}$`, "m") }),
  release("fluxcd/flux2", `v${version}`, `flux_${version}_${OS}_${ARCH}.tar.gz`, "flux"),
  conda(`flux=${version}`, "flux"),
];

const pulumi = (version: string, file: string): Source =>
  release("pulumi/pulumi", `v${version}`, `pulumi-v${version}-${OS}-${process.arch}.tar.gz`, `pulumi/${file}`);

/** `pulumi package add` needs a current language host, and those are in no published Go module. */
const latestHost = (language: string): Source[] => [
  onPath(`pulumi-language-${language}`),
  pulumi("3.277.0", `pulumi-language-${language}`),
];

function plugin(provider: string): Source[] {
  const [file, tag] = [`pulumi-resource-${provider}`, `v${pluginVersion(provider)}`];
  return [onPath(file), release(`pulumi/pulumi-${provider}`, tag, `${file}-${tag}-${OS}-${ARCH}.tar.gz`, file)];
}

const GO = [onPath("go", { args: ["version"], fits: /go1\.(2[6-9]|[3-9]\d)/ }), conda("go-nocgo=1.26", "go")];

const go = async (): Promise<string> => (await locate("go", GO)).path;

/** Every program that the sandbox runs, with its sources in order of preference. */
export const PROGRAMS = {
  etcd: [
    onPath("etcd"),
    release("etcd-io/etcd", "v3.6.5", `etcd-v3.6.5-${OS}-${ARCH}.tar.gz`, `etcd-v3.6.5-${OS}-${ARCH}/etcd`),
    conda("etcd", "etcd"),
  ],
  "kube-apiserver": kubernetes("kube-apiserver", "kubernetes-server"),
  "kube-controller-manager": kubernetes("kube-controller-manager", "kubernetes-server"),
  "kube-scheduler": kubernetes("kube-scheduler", "kubernetes-server"),
  // The server's package brings the node's along.
  kubelet: kubernetes("kubelet", "kubernetes-server"),
  "kube-proxy": kubernetes("kube-proxy", "kubernetes-server"),
  coredns: [onPath("coredns"), conda("coredns", "coredns")],
  containerd: [debian(NODE_PACKAGES, "containerd")],
  ctr: [debian(NODE_PACKAGES, "ctr")],
  nft: [debian(NODE_PACKAGES, "nft")],
  ip: [debian(NODE_PACKAGES, "ip")],
  "stand-in-container": [goBuild(STAND_IN_CONTAINER, "stand-in-container", go)],
  kubectl: kubernetes("kubectl", "kubernetes-client"),
  gitea: [
    onPath("gitea", { args: ["--version"], fits: /version 1\.2[45]\./ }),
    release("go-gitea/gitea", "v1.25.5", `gitea-1.25.5-${OS}-${ARCH}`, "gitea"),
    conda("gitea=1.25.5", "gitea"),
  ],
  tmux: [onPath("tmux", { args: ["-V"], fits: /^tmux 3\.[2-9]/ }), conda("tmux=3", "tmux")],
  kustomize: [
    onPath("kustomize", { args: ["version"], fits: /^v5\./ }),
    release("kubernetes-sigs/kustomize", "kustomize/v5.8.1", `kustomize_v5.8.1_${OS}_${ARCH}.tar.gz`, "kustomize"),
    conda("kustomize=5.8.1", "kustomize"),
  ],
  flux: flux("2.8.8"),
  "flux-2.8.3": flux("2.8.3"),
  pulumi: [
    onPath("pulumi", { args: ["version"], fits: /^v?3\.125\./ }),
    pulumi("3.125.0", "pulumi"),
    conda("pulumi-core=3.125.0", "pulumi"),
  ],
  "pulumi-latest": [
    onPath("pulumi", { args: ["version"], fits: /^v?3\.(27[7-9]|2[89]\d|[3-9]\d\d)\./ }),
    pulumi("3.277.0", "pulumi"),
    goBuild(LATEST_CLI, "pulumi", go),
  ],
  "pulumi-language-nodejs": [
    pulumi("3.125.0", "pulumi-language-nodejs"),
    goBuild(LANGUAGE_HOST, "pulumi-language-nodejs", go),
  ],
  "pulumi-language-nodejs-latest": latestHost("nodejs"),
  "pulumi-language-python": latestHost("python"),
  "pulumi-language-go": latestHost("go"),
  "pulumi-language-yaml": [
    onPath("pulumi-language-yaml"),
    pulumi("3.277.0", "pulumi-language-yaml"),
    goBuild(YAML_HOST, "pulumi-language-yaml", go),
  ],
  "pulumi-resource-kubernetes": [
    ...plugin("kubernetes"),
    goBuild(KUBERNETES_PROVIDER, "pulumi-resource-kubernetes", go),
  ],
  "pulumi-resource-command": [...plugin("command"), standIn("command")],
  "pulumi-resource-tls": [...plugin("tls"), standIn("tls")],
  "pulumi-resource-github": [onPath("pulumi-resource-github"), standIn("github")],
  "source-controller": [onPath("source-controller"), goBuild(FLUX_CONTROLLERS, "source-controller", go)],
  "kustomize-controller": [onPath("kustomize-controller"), goBuild(FLUX_CONTROLLERS, "kustomize-controller", go)],
  "source-watcher": [onPath("source-watcher")],
  "helm-controller": [onPath("helm-controller"), goBuild(HELM_CONTROLLER, "helm-controller", go)],
  "notification-controller": [
    onPath("notification-controller"),
    goBuild(NOTIFICATION_CONTROLLER, "notification-controller", go),
  ],
  "node-22": [onPath("node", { args: ["--version"], fits: /^v22\./ }), conda("nodejs=22", "node")],
  crane: [onPath("crane"), conda("crane=0.21", "crane")],
  cosign: [onPath("cosign", { args: ["version"], fits: /GitVersion: +v?3\./ }), conda("cosign=3.0", "cosign")],
  actionlint: [onPath("actionlint"), conda("actionlint=1.7", "actionlint")],
  go: GO,
  openssl: [onPath("openssl"), conda("openssl=3", "openssl")],
  "ssh-keygen": [onPath("ssh-keygen"), conda("openssh", "ssh-keygen")],
} satisfies Record<string, Source[]>;
