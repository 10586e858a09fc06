import { FluxBootstrap } from "@pulumi-gitops/flux-bootstrap";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();
const digest = config.get("digest");

const flux = new FluxBootstrap("flux", {
  version: "v2.8.8",
  context: config.require("context"),
  oci: {
    url: config.require("url"),
    ...(digest ? { digest } : { semver: "1.x" }),
    username: config.require("username"),
    password: config.requireSecret("password"),
    caCertificate: config.get("caCertificate"),
    verify: { publicKeys: [config.require("cosignPublicKey")] },
  },
  path: `clusters/${pulumi.getStack()}`,
});

export const { revision } = flux;
