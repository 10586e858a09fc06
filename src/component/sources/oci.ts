import type { OciSourceConfig } from "../../args/oci-source";
import { pullSecretData } from "../../flux/render/secrets";
import { ociSource } from "../../flux/sources/oci/source";
import type { Source, SourceState } from "../../flux/sources/source";
import type { Step } from "../../lib/step";
import { hasUnknown, whenKnown } from "../../lib/unknown";
import { locationOf } from "../../oci/location";
import type { ReadResult } from "../../plan/inputs";
import type { ComponentContext } from "../context";
import { PREVIEW_ATTEMPTS, read } from "../steps/read";
import type { SourceResources } from "./source";

/** An artifact needs no keys, and we publish nothing to it. */
export function ociResources(context: ComponentContext, source: OciSourceConfig): SourceResources {
  const { registry, ref, hasClusterLogin } = source;
  const { url, username = "", password } = registry;
  const access = { registry, ref, onlyClusterLogsIn: hasClusterLogin && password === undefined };
  const open = (step: Step): Source => ociSource(access, step);
  const host = whenKnown(url, () => locationOf(url).host);
  const secretData =
    password === undefined || hasClusterLogin ? undefined : pullSecretData(host, { username, password });

  return {
    url,
    unread: { name: "the registry", consequence: "the revision is missing from this preview" },
    hasSecret: secretData !== undefined,
    credentials: Promise.resolve({ isKnown: !hasUnknown(access), open, resources: [], secretData }),

    async read(request) {
      const attempt = (attempts?: number): Promise<ReadResult<SourceState>> =>
        read(context, "source", [access, request], (step) => open(step).read(request, { attempts }));
      const first = await attempt(PREVIEW_ATTEMPTS);
      if (context.preview || !first.problem) return first;
      if (first.problem.code === "missing-artifact") {
        context.log("info", `Waiting up to ${context.config.timeout} for a push: ${first.problem.cause}`);
      }
      return attempt();
    },
  };
}
