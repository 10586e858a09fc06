import { FluxBootstrap } from "@pulumi-gitops/flux-bootstrap";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();
const tag = config.get("tag");

const flux = new FluxBootstrap("flux", {
  version: "v2.8.8",
  context: config.require("context"),
  git: { url: config.require("url"), ssh: { privateKey: config.requireSecret("privateKey") } },
  path: `clusters/${pulumi.getStack()}`,
  sync: { ref: tag ? { tag } : { semver: "1.x" } },
});

export const { revision } = flux;
