import * as pulumi from "@pulumi/pulumi";
import type { Config } from "../args/config";
import type { Problem } from "../lib/failure";
import { redact, redactProblem } from "../lib/redact";
import { resourceError } from "./interop/invoke";
import { Progress } from "./progress";

/** What the modules that register one component's children share. */
export class ComponentContext {
  readonly preview = pulumi.runtime.isDryRun();
  readonly started = Date.now();
  readonly progress: Progress;
  /** The secret variables that this run replaces, once it has read them. They can be part of an object's name. */
  readonly formerSecrets: string[] = [];

  constructor(
    readonly component: pulumi.ComponentResource,
    readonly name: string,
    readonly opts: pulumi.ComponentResourceOptions,
    readonly config: Config,
    /** The resources whose outputs are among the arguments. */
    private readonly dependencies: readonly pulumi.Resource[],
    /** The temporary folder of the steps. */
    readonly tmpdir: string,
  ) {
    this.progress = new Progress(component, name, tmpdir);
  }

  childName(child: string): string {
    return `${this.name}-${child}`;
  }

  /** A repair replaces children and a rotation deletes them, so children do not inherit `protect` or `retainOnDelete`. */
  childOptions(after: Dependencies = []): pulumi.CustomResourceOptions {
    const dependsOn = [...this.dependencies, ...after.filter((resource) => resource !== undefined)];
    return { parent: this.component, dependsOn, protect: false, retainOnDelete: false };
  }

  log(level: "info" | "warn", text: string): void {
    void pulumi.log[level](redact(text, this.secretVariables), this.component);
  }

  error(...problems: readonly Problem[]): Error {
    return resourceError(this.component, ...problems.map((problem) => redactProblem(problem, this.secretVariables)));
  }

  /** Flux's status messages, which a plan repeats, can quote these. */
  private get secretVariables(): string[] {
    return [...Object.values(this.config.variables?.secrets ?? {}), ...this.formerSecrets];
  }
}

/** The resources that a child depends on. `undefined` stands for a resource that these arguments do not need. */
export type Dependencies = readonly (pulumi.Resource | undefined)[];
