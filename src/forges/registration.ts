import type { ComponentContext } from "../component/context";
import { type Command, type CommandOptions, registerCommand } from "../component/steps/command";
import { PREVIEW_ATTEMPTS, read } from "../component/steps/read";
import { credentialsIn } from "../lib/redact";
import { retry } from "../lib/retry";
import type { Step } from "../lib/step";
import type { ReadResult } from "../plan/inputs";
import { ForgeClient } from "./api/client";
import { register, type Registered } from "./api/registrations";
import type { ForgeAccess, Registration } from "./api/rest-api";
import type { RevokeInput } from "./api/revoke-main";

/** Reads from the forge's API, in a preview too. `input` is what has to be known for that, apart from `access`. */
export function readForge<State>(
  context: ComponentContext,
  name: string,
  [access, ...input]: readonly [ForgeAccess, ...unknown[]],
  work: (client: ForgeClient) => Promise<State>,
): Promise<ReadResult<State>> {
  const attempts = context.preview ? PREVIEW_ATTEMPTS : undefined;
  return read(context, name, [access, input], (step) => {
    const client = new ForgeClient(access, step);
    return retry(client.api.name, step, () => work(client), { attempts });
  });
}

/** Makes a deploy key or a webhook a resource. `prepare` runs before it is registered. */
export function registerOnForge(
  context: ComponentContext,
  child: string,
  { access, registration }: { access: ForgeAccess; registration: Registration },
  options: Omit<CommandOptions, "onDelete">,
  prepare?: (step: Step) => Promise<void>,
): Promise<Command<Registered>> {
  const { what, path, identity } = registration;
  const { timeoutSeconds } = context.config;
  const input: RevokeInput = { access, registration: { what, path, identity }, timeoutSeconds };
  const onDelete = { program: "revoke", input } as const;
  // After `--replace`, a late delete would revoke what has just been registered again.
  const resourceOptions = { ...options.resourceOptions, deleteBeforeReplace: true };
  return registerCommand<Registered>(
    context,
    child,
    { ...options, onDelete, resourceOptions },
    async (step, previous) => {
      step.addSecrets(() => credentialsIn(registration));
      await prepare?.(step);
      const client = new ForgeClient(access, step);
      const registered = await retry(client.api.name, step.next(), () => register(client, registration, previous));
      step.report(`${client.api.name} has the ${what}`);
      return registered;
    },
  );
}
