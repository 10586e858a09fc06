import * as pulumi from "@pulumi/pulumi";
import type { HelmTemplate } from "../before-flux/helm/release";
import { objectsAt, type Json } from "../lib/json";
import { isManifest } from "../kube/object";
import { invokeOnFiles } from "./invoke-on-files";

/** The Helm inside the Kubernetes provider. The values travel in the call, and never reach a file. */
export function helmIn(provider: pulumi.ProviderResource): HelmTemplate {
  return async ({ files, releaseName, namespace, values, apiVersions, includeCrds }) => {
    const { result, error } = await invokeOnFiles(provider, "kubernetes:helm:template", files, (path) => ({
      jsonOpts: JSON.stringify({
        path,
        release_name: releaseName,
        namespace,
        values,
        api_versions: apiVersions,
        skip_crd_rendering: !includeCrds,
      }),
    }));
    // Helm takes a list for its items, and the provider gives its namespace to the list alone.
    const items = objectsAt(result as Json).flatMap((object) => {
      if (!Array.isArray(object.items)) return [object];
      return object.items.filter(isManifest).map((item) => ({ ...item, metadata: { namespace, ...item.metadata } }));
    });
    return {
      objects: result && items.filter(isManifest),
      error: error?.replace(/^.*?Helm chart: (failed to .*?: )?/, ""),
    };
  };
}
