import type { JsonObject } from "../../lib/json";

export type ForgeKind = "github" | "gitlab" | "gitea";

/** How to reach one repository in a forge's API. The state stores this, encrypted. */
export interface ForgeAccess {
  readonly kind: ForgeKind;
  /** The repository's own address in the API. */
  readonly url: string;
  /** Absent when the token comes from the environment, which is then read anew by each run and by a destroy. */
  readonly token?: string;
  readonly caCertificate?: string;
}

/** All in which the REST APIs of the forges differ. */
export interface RestApi {
  /** The forge's name in messages. */
  readonly name: string;
  /** The argument or setting that gives the token, and the variable that stands in for it. */
  readonly tokenSetting: string;
  readonly tokenVariable: string;
  /** What the token needs, and what a token for commit statuses needs. Both are for remedies. */
  readonly rights: string;
  readonly statusRights: string;
  repository(reply: JsonObject): RepositoryDetails;
  /** Absent where a Pulumi provider registers the keys. */
  deployKey?(key: { title: string; publicKey: string; canWrite: boolean }): Registration;
  webhook(hook: { url: string; token: string }): Registration;
  /** The fields of the Receiver that understands the webhook. */
  readonly receiver: { readonly type: string; readonly events: string[] };
  readonly pullRequests: PullRequestApi;
}

export interface RepositoryDetails {
  readonly id: number;
  readonly createdAt: string;
  /** As the forge spells it today. */
  readonly fullName: string;
  readonly sshUrl: string;
}

/** How to find a deploy key or a webhook of ours. The state stores this, encrypted. */
export interface RegistrationRef {
  readonly what: "deploy key" | "webhook";
  /** The list, below the repository's address. */
  readonly path: string;
  /** The field by which an entry of the list is ours. No title is, since two clusters could have the same. */
  readonly identity: { readonly field: readonly string[]; readonly value: string };
}

export interface Registration extends RegistrationRef {
  /** The fields without which the entry does not work, as the list shows them. */
  readonly expected: JsonObject;
  readonly body: JsonObject;
}

export interface Branches {
  readonly head: string;
  readonly base: string;
}

export interface PullRequestText {
  readonly title: string;
  readonly body: string;
}

export interface PullRequest extends Branches, PullRequestText {
  readonly number: number;
  readonly url: string;
  readonly state: "open" | "merged" | "closed";
  readonly isFromFork: boolean;
}

export interface PullRequestApi {
  readonly path: string;
  readonly updateMethod: string;
  /** The query for the open requests. A forge may list more than those between the two branches. */
  openBetween(branches: Branches): Record<string, string>;
  body(request: Partial<Branches> & PullRequestText): JsonObject;
  read(reply: JsonObject): PullRequest;
}
