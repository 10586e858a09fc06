import type { DeployKeys } from "./forge";

/** Any Git server. The user registers the generated keys, which the run shows and the component's outputs hold. */
export const MANUAL_KEYS: DeployKeys = {
  keyRegistration: "manual",
  registerKey: () => Promise.resolve(undefined),
  hostKeys: () => Promise.resolve(undefined),
};
