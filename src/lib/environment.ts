import { AsyncLocalStorage } from "node:async_hooks";
import { homedir, tmpdir } from "node:os";

/**
 * The surroundings of Pulumi's providers, in which every step works. This process's own may differ: a program can change
 * them, and an inline program does not get its `envVars`. The steps would then reach another cluster than the provider.
 */
export interface Environment {
  readonly variables: NodeJS.ProcessEnv;
  readonly cwd: string;
  readonly tmpdir: string;
  /** Aborts when the step has ended or Pulumi has cancelled it. */
  readonly signal?: AbortSignal;
}

const current = new AsyncLocalStorage<Environment>();

export function environment(): Environment {
  return current.getStore() ?? { variables: process.env, cwd: process.cwd(), tmpdir: tmpdir() };
}

export function withEnvironment<T>(given: Environment, work: () => T): T {
  return current.run(given, work);
}

export function homeFolder(): string {
  const { HOME, USERPROFILE } = environment().variables;
  return HOME ?? USERPROFILE ?? homedir();
}
