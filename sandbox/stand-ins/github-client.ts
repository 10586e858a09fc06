import { request } from "../host/http";
import type { Call } from "./provider";

export class NotFound extends Error {}

interface Failure {
  message?: string;
  errors?: (Record<"resource" | "code" | "message", string> & { field?: string })[];
}

/** Calls the API that the provider is configured for. Errors read like the real provider's. */
export async function api<T>({ config }: Call, method: string, path: string, body?: object): Promise<T> {
  const base = new URL(config.baseUrl ?? process.env.GITHUB_BASE_URL ?? "https://api.github.com/");
  if (!["127.0.0.1", "localhost"].includes(base.hostname)) {
    throw new Error(`The github stand-in talks to the sandbox only, not to ${base.href}`);
  }
  const url = `${base.origin}/api/v3${path}`;
  const authorization = `Bearer ${config.token ?? process.env.GITHUB_TOKEN ?? ""}`;
  const reply = await request(url, { method, body, headers: { authorization } });
  if (reply.status < 300) return reply.body as T;
  const { message = "", errors = [] } = reply.body as Failure;
  const details = errors.map(
    (e) => `{Resource:${e.resource} Field:${e.field ?? ""} Code:${e.code} Message:${e.message}}`,
  );
  throw new (reply.status === 404 ? NotFound : Error)(
    `1 error occurred:\n\t* ${method} ${url}: ${reply.status} ${message} [${details.join(" ")}]\n\n`,
  );
}

/** As in the real provider, GITHUB_OWNER wins over the configuration, and the token's user is the default. */
export async function ownerOf(call: Call): Promise<string> {
  return process.env.GITHUB_OWNER ?? call.config.owner ?? (await api<{ login: string }>(call, "GET", "/user")).login;
}

export function ifNotFound(error: unknown): undefined {
  if (error instanceof NotFound) return undefined;
  throw error;
}
