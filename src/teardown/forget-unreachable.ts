/** Read from the environment of `pulumi destroy`: once the cluster is gone, no `pulumi up` can store the argument. */
const FORGET_UNREACHABLE = "FLUX_BOOTSTRAP_FORGET_UNREACHABLE";

export const FORGET_COMMAND = `${FORGET_UNREACHABLE}=true pulumi destroy`;

export function isToldToForget(env: NodeJS.ProcessEnv): boolean {
  return /^(true|1)$/i.test(env[FORGET_UNREACHABLE] ?? "");
}
