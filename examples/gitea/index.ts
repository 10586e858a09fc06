import { FluxBootstrap } from "@pulumi-gitops/flux-bootstrap";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();
const context = config.require("context");
const host = config.require("webhookHost");

const flux = new FluxBootstrap("flux", {
  version: "v2.8.8",
  context,
  gitea: {
    baseUrl: config.require("baseUrl"),
    repository: config.require("repository"),
    token: config.requireSecret("token"),
    caCertificate: config.get("caCertificate"),
  },
  path: `clusters/${pulumi.getStack()}`,
  webhook: { url: `https://${host}` },
  commitStatus: { token: config.requireSecret("statusToken") },
});

const backend = { service: { name: pulumi.interpolate`${flux.webhookService}`, port: { number: 80 } } };
new k8s.networking.v1.Ingress(
  "webhook",
  {
    // The ingress controller may be among the workloads that Flux has yet to install.
    metadata: { namespace: flux.namespace, annotations: { "pulumi.com/skipAwait": "true" } },
    spec: {
      ingressClassName: config.get("ingressClass"),
      tls: [{ hosts: [host], secretName: "webhook-tls" }],
      rules: [
        { host, http: { paths: [{ path: pulumi.interpolate`${flux.webhookPath}`, pathType: "Exact", backend }] } },
      ],
    },
  },
  { provider: new k8s.Provider("cluster", { context }) },
);

export const { revision } = flux;
