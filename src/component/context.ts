import * as pulumi from "@pulumi/pulumi";
import type { Config } from "../args/config";
import { type Environment, withEnvironment } from "../lib/environment";
import { Failure, type Problem } from "../lib/failure";
import { redact, redactProblem } from "../lib/redact";
import { type LogLevel, runStep, type Step, type StepOptions } from "../lib/step";
import { COMMAND_TYPE } from "./names";
import { textToCopy, showInTerminal } from "./steps/terminal";

/** What the modules that register one component's children share. */
export class ComponentContext {
  readonly preview = pulumi.runtime.isDryRun();
  readonly started = Date.now();
  /** The secret variables that this run replaces, once it has read them. They can be part of an object's name. */
  readonly formerSecrets: string[] = [];

  constructor(
    readonly component: pulumi.ComponentResource,
    readonly name: string,
    readonly urn: string,
    readonly opts: pulumi.ComponentResourceOptions,
    readonly config: Config,
    /** The resources whose outputs are among the arguments. */
    private readonly dependencies: readonly pulumi.Resource[],
    readonly environment: Environment,
  ) {}

  get fullName(): string {
    return fullNameOf(this.name);
  }

  childName(child: string): string {
    return `${this.name}-${child}`;
  }

  /** A repair replaces children and a rotation deletes them, so children do not inherit `protect` or `retainOnDelete`. */
  childOptions(after: Dependencies = []): pulumi.CustomResourceOptions {
    const dependsOn = [...this.dependencies, ...after.filter((resource) => resource !== undefined)];
    return { parent: this.component, dependsOn, protect: false, retainOnDelete: false };
  }

  /** Runs a step in the providers' environment. Its status shows beside the named Command, else beside the component. */
  async runStep<T>(
    work: (step: Step) => Promise<T>,
    { signal, command }: { signal?: AbortSignal; command?: string },
  ): Promise<T> {
    // A Command's own `urn` resolves only when it has ended.
    const row =
      command === undefined ? this.component : { urn: pulumi.createUrn(command, COMMAND_TYPE, this.component) };
    const options: StepOptions = {
      signal,
      timeoutSeconds: this.config.timeoutSeconds,
      secrets: () => this.secretVariables,
      log: this.log.bind(this),
      report(status) {
        if (command !== undefined) showInTerminal(command, textToCopy(status));
        void pulumi.log.info(status, row as pulumi.Resource, undefined, true);
      },
    };
    try {
      return await withEnvironment(this.environment, () => runStep(options, work));
    } finally {
      if (command !== undefined) showInTerminal(command);
    }
  }

  log(level: LogLevel, text: string): void {
    void pulumi.log[level](this.redact(text), this.component);
  }

  redact(text: string, more: readonly string[] = []): string {
    return redact(text, [...this.secretVariables, ...more]);
  }

  error(problem: Problem, ...others: readonly Problem[]): Failure {
    const redacted = (one: Problem): Problem => redactProblem(one, this.secretVariables);
    return new Failure(redacted(problem), ...others.map(redacted));
  }

  /** Flux's status messages, which a plan repeats, can quote these. */
  private get secretVariables(): string[] {
    return [...Object.values(this.config.variables?.secrets ?? {}), ...this.formerSecrets];
  }
}

/** `project/stack/component`, which tells a forge's users whose key, status or comment they see. */
export function fullNameOf(name: string): string {
  return `${pulumi.getProject()}/${pulumi.getStack()}/${name}`;
}

/** The resources that a child depends on. `undefined` stands for a resource that these arguments do not need. */
export type Dependencies = readonly (pulumi.Resource | undefined)[];
