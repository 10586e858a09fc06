import { FluxBootstrap } from "@pulumi-gitops/flux-bootstrap";
import { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();
const stack = pulumi.getStack();

const cluster = new local.Command(
  "cluster",
  {
    create: 'kind create cluster --name "$NAME" && kind get kubeconfig --name "$NAME"',
    delete: 'kind delete cluster --name "$NAME"',
    environment: { NAME: stack },
    // Its stdout is the kubeconfig.
    logging: "stderr",
  },
  { additionalSecretOutputs: ["stdout"] },
);

// The address is no secret, although the kubeconfig that holds it is one.
const apiServer = pulumi.unsecret(
  cluster.stdout.apply((kubeconfig) => /server"?: *"?([^\s",]+)/.exec(kubeconfig)?.[1]),
);

const flux = new FluxBootstrap("flux", {
  version: "v2.8.8",
  kubeconfig: cluster.stdout,
  git: { url: config.require("url"), ssh: { privateKey: config.requireSecret("privateKey") } },
  path: `clusters/${stack}`,
  variables: {
    values: { CLUSTER_NAME: stack, API_SERVER: apiServer },
    secrets: { STATUS_TOKEN: config.requireSecret("statusToken") },
  },
  // The cluster goes with the stack, so the workloads have to release their load balancers and volumes first.
  destroy: { drain: true },
});

export const { revision } = flux;
