import type { ErrorCode } from "../lib/error-codes";
import { Failure, messageOf } from "../lib/failure";
import { isObject, tryParseJson } from "../lib/json";
import { DENIED_BY_ADMISSION, FAILED_WEBHOOK, unreachableWebhook } from "./admission";
import type { Connection } from "./connection";
import type { LiveObject, ObjectKind } from "./live";
import { type Manifest, type ObjectRef, refOf } from "./object";

export interface ApiResource {
  readonly name: string;
  readonly kind: string;
  readonly namespaced: boolean;
  readonly verbs: readonly string[];
}

export interface Selection {
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  readonly metadataOnly?: boolean;
  /** No further page is fetched once this many objects have been listed. */
  readonly limit?: number;
}

interface Page<T> {
  readonly items: T[];
  readonly metadata: { readonly continue?: string };
}

/** In place of an HTTP status, for a request that failed on the network. */
const NO_REPLY = 0;
const MERGE_PATCH = "application/merge-patch+json";
const METADATA_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

/** A JSON client for the Kubernetes API. NotFound gives `undefined`; every other error is thrown as a `Failure`. */
export class KubeClient {
  private readonly discovered = new Map<string, Promise<ApiResource[] | undefined>>();

  constructor(
    readonly connection: Connection,
    private readonly fieldManager: string,
  ) {}

  async get<T extends LiveObject = LiveObject>(ref: ObjectRef): Promise<T | undefined> {
    const path = await this.pathOf(ref);
    return path === undefined ? undefined : this.call<T>("GET", path);
  }

  async list<T extends LiveObject = LiveObject>(kind: ObjectKind, selection: Selection = {}): Promise<T[]> {
    const { namespace, labelSelector = "", fieldSelector = "", metadataOnly, limit = Infinity } = selection;
    const path = await this.pathOf({ ...kind, namespace });
    if (path === undefined) return [];
    // A page of large objects has to stay under the limit for a reply.
    const pageSize = metadataOnly || kind.apiVersion.includes(".fluxcd.io/") ? 500 : 100;
    const query = new URLSearchParams({
      labelSelector,
      fieldSelector,
      limit: `${Math.min(limit, pageSize)}`,
      continue: "",
    });
    const accept = metadataOnly ? METADATA_LIST : undefined;
    const found: T[] = [];
    while (found.length < limit) {
      const page = await this.call<Page<T>>("GET", `${path}?${query.toString()}`, undefined, undefined, accept);
      found.push(...(page?.items ?? []).map((item) => ({ ...item, apiVersion: kind.apiVersion, kind: kind.kind })));
      if (!page?.metadata.continue) break;
      query.set("continue", page.metadata.continue);
    }
    return found;
  }

  /** A JSON merge patch. It does nothing when the object does not exist. */
  async patch(target: ObjectRef | LiveObject, patch: object, subresource = ""): Promise<void> {
    const path = await this.pathOf(refOf(target));
    if (path === undefined) return;
    await this.call("PATCH", `${path}${subresource}?fieldManager=${this.fieldManager}`, patch, MERGE_PATCH);
  }

  annotate(target: ObjectRef | LiveObject, annotations: Record<string, string | null>): Promise<void> {
    return this.patch(target, { metadata: { annotations } });
  }

  /** Fails with a conflict, which is worth retrying, if the object exists. */
  async create(object: Manifest): Promise<void> {
    const path = `${(await this.pathOf({ ...refOf(object), name: undefined })) ?? ""}?fieldManager=${this.fieldManager}`;
    if (await this.call("POST", path, object)) return;
    throw namespaceIsGone(object);
  }

  /** A forced server-side apply. Returns the object as the server stored it. */
  async apply(object: Manifest, fieldManager = this.fieldManager, { dryRun = false } = {}): Promise<LiveObject> {
    const query = `force=true&fieldManager=${fieldManager}${dryRun ? "&dryRun=All" : ""}`;
    const path = `${(await this.pathOf(refOf(object))) ?? ""}?${query}`;
    const live = await this.call<LiveObject>("PATCH", path, object, "application/apply-patch+yaml");
    if (live) return live;
    throw namespaceIsGone(object);
  }

  /** Keeps the object's grace period, because a controller that is killed holds its lease for another 35 seconds. */
  async delete(target: ObjectRef | LiveObject): Promise<void> {
    const path = await this.pathOf(refOf(target));
    if (path !== undefined) await this.call("DELETE", `${path}?propagationPolicy=Background`);
  }

  /** The path of an object, or of its collection when `name` is left out. `undefined` when the kind is not served. */
  async pathOf({ apiVersion, kind, namespace, name }: ObjectKind & Partial<ObjectRef>): Promise<string | undefined> {
    const resource = (await this.resources(apiVersion)).find((entry) => entry.kind === kind);
    if (!resource) {
      // Discovery is repeated next time, since the kind's CRD may be installed by then.
      this.discovered.delete(apiVersion);
      return undefined;
    }
    const scope = resource.namespaced && namespace ? `/namespaces/${encodeURIComponent(namespace)}` : "";
    return `${groupPath(apiVersion)}${scope}/${resource.name}${name ? `/${encodeURIComponent(name)}` : ""}`;
  }

  async resources(apiVersion: string): Promise<ApiResource[]> {
    const pending =
      this.discovered.get(apiVersion) ??
      this.call<{ resources: ApiResource[] }>("GET", groupPath(apiVersion)).then((group) => group?.resources);
    this.discovered.set(apiVersion, pending);
    try {
      return ((await pending) ?? []).filter(({ name }) => !name.includes("/"));
    } catch (error) {
      this.discovered.delete(apiVersion);
      throw error;
    }
  }

  async call<T>(method: string, path: string, body?: object, type?: string, accept?: string): Promise<T | undefined> {
    const text = await this.text(method, path, body && JSON.stringify(body), type, accept);
    if (text === undefined) return undefined;
    const reply = tryParseJson(text);
    if (reply === undefined) throw this.failure(502, `${method} ${path} did not answer with JSON`);
    return reply as T;
  }

  async text(method: string, path: string, body?: string, type?: string, accept?: string): Promise<string | undefined> {
    const reply = await this.connection.send(method, path, body, type, accept).catch((error: unknown) => {
      throw error instanceof Failure ? error : this.failure(NO_REPLY, messageOf(error));
    });
    if (reply.status < 300) return reply.body;
    const message = statusMessage(reply.body);
    // A gateway in front of a deleted cluster also answers 404, but with a different body than the API server.
    const isNotFound = message !== undefined || reply.body.startsWith("404 page not found");
    if (reply.status === 404 && isNotFound) return undefined;
    const detail = message ?? reply.body.slice(0, 200).trim();
    throw this.failure(reply.status, `${method} ${path.split("?")[0] ?? ""}: ${reply.status} ${detail}`);
  }

  private failure(status: number, message: string): Failure {
    const { server } = this.connection;
    const failure = (code: ErrorCode, cause: string, remedy: string, retryForSeconds = 15): Failure =>
      new Failure({ evidence: [message], retryForSeconds, code, cause, remedy });
    const webhook = FAILED_WEBHOOK.exec(message)?.groups?.webhook;
    if (webhook) return new Failure({ ...unreachableWebhook(webhook), evidence: [message] });
    if (status === 401) {
      const remedy = "Renew the credentials in the kubeconfig. A path or an exec plugin keeps them out of the state.";
      return failure("unauthorized", `${server} refused our credentials`, remedy);
    }
    if (status === 403 && !/admission webhook|denied request|being terminated/.test(message)) {
      const remedy = "Bind the kubeconfig's user to cluster-admin: the controllers' own binding needs it.";
      return failure("missing-rights", `${server} does not let us do this`, remedy);
    }
    if ([400, 403, 422].includes(status) || DENIED_BY_ADMISSION.test(message)) {
      const remedy = "Exempt the object from the policy that the server names, or meet it with patches.";
      return failure("admission-refused", `${server} refused a change`, remedy);
    }
    if (status === 409) {
      const remedy = "Find out what else writes to the object, from its managedFields. Then run `pulumi up` again.";
      return failure("object-changed", "something else keeps changing an object that we write", remedy, Infinity);
    }
    if (status === NO_REPLY && /certificate/i.test(message)) {
      const remedy = "Get a fresh kubeconfig: its certificate authority does not match this server.";
      return failure("api-certificate", `the certificate of ${server} is not trusted`, remedy);
    }
    const outcome = status === NO_REPLY ? "does not answer" : `answered ${status}`;
    const remedy = "Check that the cluster is up and can be reached from here, then run `pulumi up` again.";
    return failure("api-unreachable", `the API server ${server} ${outcome}`, remedy, Infinity);
  }
}

function namespaceIsGone({ kind, metadata }: Manifest): Failure {
  const cause = `the namespace of ${kind} ${metadata.name} is gone`;
  return new Failure({ code: "object-changed", cause, remedy: "Run `pulumi up` again.", retryForSeconds: Infinity });
}

function groupPath(apiVersion: string): string {
  return apiVersion.includes("/") ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
}

/** The message in `body`, if `body` is a Kubernetes Status object. */
function statusMessage(body: string): string | undefined {
  const status = tryParseJson(body);
  if (!isObject(status) || status.kind !== "Status") return undefined;
  return typeof status.message === "string" ? status.message : "";
}
