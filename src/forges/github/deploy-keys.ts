import { local } from "@pulumi/command";
import * as github from "@pulumi/github";
import * as pulumi from "@pulumi/pulumi";
import type { ComponentContext } from "../../component/context";
import { invokeFunction } from "../../component/interop/invoke";
import { resolveString, toInput } from "../../component/interop/values";
import { CHILD } from "../../component/names";
import type { KeyRole } from "../../git/remote";
import { knownHostsName } from "../../git/ssh/known-hosts";
import { describe, type Problem } from "../../lib/failure";
import { hasUnknown, orUnknown, whenKnown } from "../../lib/unknown";
import { canWrite, type KeyOptions } from "../../sources/git/key-options";
import type { DeployKeys } from "../forge";
import { apiProblem, type GitHubProvider } from "./provider";

interface GitHubRepository extends Pick<GitHubProvider, "deployKeys"> {
  readonly repository: string;
  readonly keyTitle?: string;
}

const DEPLOY_KEYS_DISABLED: Problem = {
  code: "deploy-keys-disabled",
  cause: "the repository's organization has disabled deploy keys, as new organizations do by default",
  remedy:
    "Enable deploy keys under Member privileges in the organization's settings. " +
    "Or do without them: set git.githubApp, or set git.http.password to a token, and sync.http.password to a read-only one.",
};

const OTHER_REPOSITORY: Problem = {
  code: "repository-changed",
  cause: "github.repository has changed, and that repository does not hold the deploy keys",
  remedy: "Raise keyGeneration to get new keys, because GitHub accepts a deploy key for only one repository.",
};

export function githubDeployKeys(
  context: ComponentContext,
  repository: GitHubRepository,
  keys: KeyOptions,
): DeployKeys {
  const { repository: fullName, keyTitle = context.fullName } = repository;
  const name = whenKnown(fullName, () => fullName.slice(fullName.indexOf("/") + 1));
  const { secretValues } = context.config;
  const asInput = (text: string): pulumi.Input<string> =>
    secretValues.has(fullName) ? pulumi.secret(toInput(text)) : toInput(text, secretValues);
  let hasWarned = false;

  /** A program cannot catch the error of a resource, so the explanation has to come before the error. */
  const explainPossibleRefusal = (): void => {
    if (repository.deployKeys !== "hidden" || context.preview || hasWarned) return;
    hasWarned = true;
    const cause = `this token may not read whether the organization allows deploy keys. If GitHub answers "Deploy keys are disabled", use the remedy below`;
    context.log("info", describe({ ...DEPLOY_KEYS_DISABLED, cause }));
  };

  /**
   * A deploy key's id holds the name under which the key was registered, and Pulumi revokes a key whose id changes. So
   * this resource, which runs no command, keeps that name. The name is empty for a key that is older than the resource.
   */
  const pinName = async (role: KeyRole, isRegistered: boolean): Promise<string> => {
    const first = isRegistered ? "" : name;
    const pin = new local.Command(
      context.childName(CHILD.deployKeyRepository(role, keys)),
      { environment: { REPOSITORY: asInput(first) } },
      { ...context.childOptions(), ignoreChanges: ["environment"] },
    );
    const pinned = await resolveString(pin.environment.apply((variables) => variables?.REPOSITORY));
    return hasUnknown(pinned) ? first : pinned;
  };

  return {
    keyRegistration: "forge",

    async registerKey(role, key) {
      if (repository.deployKeys === "disabled") throw context.error(DEPLOY_KEYS_DISABLED);
      const title = `${keyTitle} (${role}, generation ${keys.generation})`;
      const listed = await findKey(context.component, name, await resolveString(key));
      const pinned = await pinName(role, listed !== "absent");
      // GitHub finds a repository under its former name and in any letter case, and then lists the key.
      if (listed === "absent" && pinned !== "" && !hasUnknown(name) && pinned.toLowerCase() !== name.toLowerCase())
        throw context.error(OTHER_REPOSITORY);
      if (listed === "absent") explainPossibleRefusal();
      const readOnly = !canWrite(role, keys);
      const resource = new github.RepositoryDeployKey(
        context.childName(CHILD.deployKey(role, keys)),
        { repository: asInput(pinned || name), title: toInput(title, secretValues), key, readOnly },
        {
          ...context.childOptions(),
          // A run that is killed just after GitHub's reply leaves a key that the state lacks, and GitHub refuses it twice.
          import: pinned && typeof listed === "object" && listed.title === title ? `${pinned}:${listed.id}` : undefined,
          // The provider would revoke a key in order to change these, or before the key's successor exists.
          ignoreChanges: listed === "absent" ? ["title"] : ["title", "repository"],
          deleteBeforeReplace: false,
          // A Flux that is left running still needs its key. Nothing needs the push key once the stack is gone.
          retainOnDelete: role === "sync" && (context.opts.retainOnDelete ?? false),
        },
      );
      return { resource, id: resource.id };
    },

    async hostKeys(url) {
      const { id, keys = [] } = await invokeFunction(context.component, github.getSshKeys, apiProblem("its host keys"));
      // An Enterprise Server may publish no keys. A result without an id comes from a provider with unknown settings.
      if (keys.length === 0) return id === undefined ? orUnknown(id) : undefined;
      return whenKnown(url, () =>
        keys
          .map((key) => `${knownHostsName(url)} ${key.trim()}`)
          .sort()
          .join("\n"),
      );
    },
  };
}

/** Looks for `publicKey` among the repository's deploy keys. A preview asks too, because a saved plan holds the answer. */
async function findKey(
  parent: pulumi.Resource,
  repository: string,
  publicKey: string,
): Promise<{ id: number; title: string } | "absent" | "unknown"> {
  // Only a key that has not been generated yet is unknown.
  if (hasUnknown(publicKey)) return "absent";
  if (hasUnknown(repository)) return "unknown";
  return (
    github
      .getRepositoryDeployKeys({ repository }, { parent })
      .then(({ keys }) => keys.find((entry) => entry.key.trim() === publicKey) ?? ("absent" as const))
      // A preview's token may lack the right to list keys. In an update, creating the key reports the real error.
      .catch(() => "unknown" as const)
  );
}
