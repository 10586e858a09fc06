import type { ComponentContext } from "../../component/context";
import { PREVIEW_ATTEMPTS, read } from "../../component/steps/read";
import { pullSecretData } from "../../flux/render/secrets";
import type { Step } from "../../lib/step";
import { hasUnknown, whenKnown } from "../../lib/unknown";
import type { ReadResult } from "../../plan/inputs";
import type { SourceResources } from "../resources";
import type { Source, SourceState } from "../source";
import type { OciSourceConfig } from "./config";
import { locationOf } from "./registry/location";
import { ociSource } from "./source";

/** An artifact needs no keys, and we publish nothing to it. */
export function registerOciSource(context: ComponentContext, source: OciSourceConfig): Promise<SourceResources> {
  const { registry, ref, hasClusterLogin } = source;
  const { url, username = "", password } = registry;
  const access = { registry, ref, onlyClusterLogsIn: hasClusterLogin && password === undefined };
  const open = (step: Step): Source => ociSource(access, step);
  const host = whenKnown(url, () => locationOf(url).host);
  const secretData =
    password === undefined || hasClusterLogin ? undefined : pullSecretData(host, { username, password });

  return Promise.resolve({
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
  });
}
