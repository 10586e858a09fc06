import type { ComponentContext } from "../component/context";
import { resolveString } from "../component/interop/values";
import { warnOrFail } from "../component/live-state";
import { CHILD } from "../component/names";
import { textAt } from "../lib/json";
import { orUnknown } from "../lib/unknown";
import { canWrite, type KeyOptions } from "../sources/git/key-options";
import { findRegistered } from "./api/registrations";
import type { ForgeAccess, Registration, RestApi } from "./api/rest-api";
import type { DeployKeys } from "./forge";
import { readForge, registerOnForge } from "./registration";

/** Leaves room for the rest of a title within the forges' 255 characters. */
const MAX_TITLE_START = 180;

/** The deploy keys of a forge whose API we call ourselves. */
export function apiDeployKeys(
  context: ComponentContext,
  { api, access, keyTitle = context.fullName }: { api: Required<RestApi>; access: ForgeAccess; keyTitle?: string },
  keys: KeyOptions,
): DeployKeys {
  return {
    keyRegistration: "forge",
    hostKeys: () => Promise.resolve(undefined),

    async registerKey(role, key) {
      const publicKey = await resolveString(key);
      const titled = (title: string): Registration =>
        api.deployKey({ title, publicKey, canWrite: canWrite(role, keys) });
      const { state: listed, problem } = await readForge(context, "deployKey", [access, publicKey], (client) =>
        findRegistered(client, titled("")),
      );
      warnOrFail(context, `the ${role} deploy key`, problem);

      // The title is the rerun token. It stays while the forge lists the key, and is new when somebody has deleted it.
      const now = orUnknown(context.preview ? undefined : new Date().toISOString());
      const newTitle = `${keyTitle.slice(0, MAX_TITLE_START)} (${role}, generation ${keys.generation}, ${now})`;
      const title = listed ? textAt(listed, "title") : newTitle;
      const { resource, output } = await registerOnForge(
        context,
        CHILD.deployKey(role, keys),
        { access, registration: titled(title) },
        {
          after: [],
          rerunToken: title,
          keepToken: problem !== undefined,
          resourceOptions: { retainOnDelete: role === "sync" && (context.opts.retainOnDelete ?? false) },
        },
      );
      return { resource, id: output.id, isListed: listed !== undefined };
    },
  };
}
