import type { OciSourceConfig } from "../../args/oci-source";
import { pullSecretData } from "../../flux/render/secrets";
import type { SourceAccess } from "../../flux/sources/open";
import type { SourceState } from "../../flux/sources/source";
import { whenKnown } from "../../lib/unknown";
import { locationOf } from "../../oci/location";
import type { ReadResult } from "../../plan/inputs";
import type { ComponentContext } from "../context";
import { invokeStep, PREVIEW_ATTEMPTS } from "../run-step";
import { resolveRef } from "./resolve-ref";
import type { SourceResources } from "./source";

/** An artifact needs no keys, and we publish nothing to it. */
export function ociResources(context: ComponentContext, source: OciSourceConfig): SourceResources {
  const { kind, registry, ref, hasClusterLogin } = source;
  const { url, username = "", password } = registry;
  const access: SourceAccess = { kind, registry, ref, onlyClusterLogsIn: hasClusterLogin && password === undefined };
  const host = whenKnown(url, () => locationOf(url).host);
  const secretData =
    password === undefined || hasClusterLogin ? undefined : pullSecretData(host, { username, password });

  return {
    url,
    unread: { name: "the registry", consequence: "the revision is missing from this preview" },
    hasSecret: secretData !== undefined,
    credentials: Promise.resolve({ access, resources: [], secretData }),

    async read(request) {
      const read = (attempts?: number): Promise<ReadResult<SourceState>> =>
        invokeStep(context, "read-source", { ...request, source: access, attempts });
      const first = await read(PREVIEW_ATTEMPTS);
      if (context.preview || !first.problem) return first;
      if (first.problem.code === "missing-artifact") {
        context.log("info", `Waiting up to ${context.config.timeout} for a push: ${first.problem.cause}`);
      }
      return read();
    },

    publish: (_, plan, checks) => resolveRef(context, plan, access, checks),
  };
}
