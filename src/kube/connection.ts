import { addAbortSignal } from "node:stream";
import { finished } from "node:stream/promises";
import { ConnectionPool } from "../lib/http/connection-pool";
import { openStream, request, type RequestOptions } from "../lib/http/request";
import { CredentialProvider } from "./credentials";
import { type ClusterAccess, resolveContext } from "./kubeconfig";

interface Reply {
  readonly status: number;
  readonly body: string;
}

/** Authenticated HTTP to one API server. Network errors are thrown; an HTTP error status is returned as a reply. */
export interface Connection {
  readonly server: string;
  /** The name of the kubeconfig context. */
  readonly context: string;
  /** The credential values seen so far, for redaction. */
  secrets(): string[];
  send(method: string, path: string, body?: string, contentType?: string, accept?: string): Promise<Reply>;
  /** Calls `onData` for each chunk. Resolves when the watch ends, breaks or is aborted; rejects if it cannot start. */
  watch(path: string, onData: () => void, signal: AbortSignal): Promise<void>;
  /** The same connection, on which requests are made as `user`. */
  impersonating(user: string): Connection;
  close(): void;
}

const JSON_TYPE = "application/json";
const READ_TIMEOUT = 15_000;
/** A write passes through admission webhooks, each of which may take 30 s. The API server gives up after 60 s. */
const WRITE_TIMEOUT_FACTOR = 4;

export interface ConnectOptions {
  /** For one read, in milliseconds. */
  readonly timeout?: number;
  /** Shows what an exec plugin asks of the user. */
  readonly report?: (line: string) => void;
}

/** Reads the kubeconfig; nothing is sent until the first request. */
export function connect(access: ClusterAccess, { timeout = READ_TIMEOUT, report }: ConnectOptions = {}): Connection {
  const { name, server, proxy, tls, user, impersonation } = resolveContext(access);
  const credentials = new CredentialProvider(user, report);
  const pool = new ConnectionPool();

  /** Retries once after a 401, because an exec plugin's token can be revoked before its stated expiry. */
  async function authenticated<T extends { status: number }>(
    headers: Record<string, string | string[]>,
    attempt: (options: RequestOptions) => Promise<T>,
  ): Promise<T> {
    for (let renewed = false; ; renewed = true) {
      const credential = await credentials.current();
      const { authorization, cert, key } = credential;
      const reply = await attempt({
        headers: { ...headers, ...(authorization ? { authorization } : {}) },
        tls: { ...tls, cert, key },
        proxy,
        pool,
        timeout,
      });
      if (reply.status !== 401 || renewed || !credentials.discard(credential)) return reply;
    }
  }

  const connection = (impersonated: typeof impersonation): Connection => ({
    server,
    context: name,

    secrets: () => [...credentials.secrets(), proxy ? new URL(proxy).password : ""].filter(Boolean),

    async send(method, path, body, contentType = JSON_TYPE, accept = JSON_TYPE) {
      const headers = { ...impersonated, accept, ...(body === undefined ? {} : { "content-type": contentType }) };
      const exchange = { method, body, timeout: method === "GET" ? timeout : timeout * WRITE_TIMEOUT_FACTOR };
      const reply = await authenticated(headers, (options) => request(server + path, { ...options, ...exchange }));
      return { status: reply.status, body: reply.body.toString() };
    },

    async watch(path, onData, signal) {
      const started = await authenticated({ ...impersonated, accept: JSON_TYPE }, async (options) => {
        signal.throwIfAborted();
        const stream = await openStream(server + path, options, signal);
        if (stream.statusCode !== 200) stream.destroy();
        return { status: stream.statusCode ?? 0, stream };
      }).catch((error: unknown) => {
        if (!signal.aborted) throw error;
      });
      if (!started) return;
      if (started.status !== 200) throw new Error(`${server} refused a watch with HTTP ${started.status}`);
      const stream = addAbortSignal(signal, started.stream).on("data", onData);
      // Load balancers close idle connections, so a broken stream is a normal end of the watch.
      await finished(stream).catch(() => undefined);
    },

    impersonating: (name) => connection({ "impersonate-user": name }),

    close() {
      credentials.close();
      pool.close();
    },
  });
  return connection(impersonation);
}
