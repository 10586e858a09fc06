import type { local } from "@pulumi/command";
import type { SourceAccess } from "../../flux/sources/open";
import type { Plan } from "../../plan/plan";
import type { ComponentContext } from "../context";
import { raiseGuard } from "../guard";
import { toInput } from "../interop/values";
import { registerStep, rerunOn } from "../run-step";
import type { Publication } from "./source";

/** All that there is to publish for a tag, a semver range or a digest: the revision that it names. */
export async function resolveRef(
  context: ComponentContext,
  plan: Plan,
  source: SourceAccess,
  checks: readonly (local.Command | undefined)[],
): Promise<Publication> {
  const { install, secrets } = context.config;
  const { resource, output } = registerStep(
    context,
    "resolve-ref",
    { source, cluster: plan.cluster, install },
    { after: checks, ...rerunOn(plan.rerunTokens.revision, plan) },
  );
  await raiseGuard(context, plan, [...checks, resource]);
  return {
    resource,
    published: output.revision.apply((revision) => toInput(revision, secrets)),
    commit: output.revision.apply((revision) => revision.replace(/.*@(sha1:)?/, "")),
  };
}
