import type { local } from "@pulumi/command";
import type * as pulumi from "@pulumi/pulumi";
import type { ManagedFiles } from "../../flux/render/managed-files";
import type { SourceAccess } from "../../flux/sources/open";
import type { Plan } from "../../plan/plan";
import type { ComponentContext } from "../context";
import { toInput } from "../interop/values";
import { registerStep, rerunOn, type StepOptions } from "../run-step";

/** Registers the step that waits for a tag, a semver range or a digest. `published` is our commit, if there is one. */
export function registerResolveRef(
  context: ComponentContext,
  plan: Plan,
  input: { source: SourceAccess; managedFiles: ManagedFiles },
  options: Pick<StepOptions, "after" | "published">,
): { resource: local.Command; published: pulumi.Output<string> } {
  const { install, secrets } = context.config;
  const { resource, output } = registerStep(
    context,
    "resolve-ref",
    { ...input, cluster: plan.cluster, install },
    { ...options, ...rerunOn(plan.rerunTokens.revision, plan) },
  );
  return { resource, published: output.revision.apply((revision) => toInput(revision, secrets)) };
}
