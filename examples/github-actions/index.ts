import { FluxBootstrap } from "@pulumi-gitops/flux-bootstrap";

const flux = new FluxBootstrap("flux", {
  version: "v2.8.8",
  context: "prod",
  github: { repository: "acme/fleet" },
  path: "clusters/prod",
  // A pull request's preview may go on without the cluster. A drift check that saw nothing must not pass.
  requireDriftCheck: process.env.REQUIRE_DRIFT_CHECK === "true",
  previewRef: process.env.PREVIEW_REF,
  previewReportFile: process.env.PREVIEW_REPORT_FILE,
});

export const { revision } = flux;
