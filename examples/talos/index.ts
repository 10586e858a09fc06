import { FluxBootstrap } from "@pulumi-gitops/flux-bootstrap";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();

// Without kube-proxy, Cilium needs the API server's address. The default is that of Talos's KubePrism.
const [host, port] = [config.get("apiHost") ?? "localhost", config.get("apiPort") ?? "7445"];

const flux = new FluxBootstrap("flux", {
  version: "v2.8.8",
  context: config.require("context"),
  git: { url: config.require("url"), ssh: { privateKey: config.requireSecret("privateKey") } },
  path: `clusters/${pulumi.getStack()}`,
  variables: { values: { API_HOST: host, API_PORT: port } },
  beforeFlux: [{ kind: "HelmRelease", name: "cilium", namespace: "kube-system" }],
});

export const { revision } = flux;
