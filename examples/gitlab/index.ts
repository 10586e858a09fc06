import { FluxBootstrap } from "@pulumi-gitops/flux-bootstrap";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();
const stack = pulumi.getStack();

const flux = new FluxBootstrap("flux", {
  version: "v2.8.8",
  context: config.require("context"),
  // The token is GITLAB_TOKEN.
  gitlab: { repository: config.require("project"), baseUrl: config.get("baseUrl") },
  // GitLab protects the default branch, so each change of Flux's files becomes a merge request.
  git: { pushBranch: `flux/${stack}` },
  path: `clusters/${stack}`,
  // CI sets these two for a merge request.
  previewRef: process.env.PREVIEW_REF,
  previewReportFile: process.env.PREVIEW_REPORT_FILE,
});

export const { revision } = flux;
