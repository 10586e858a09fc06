import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { environment } from "../environment";
import { messageOf } from "../failure";
import { ConnectionPool, type Tls } from "./connection-pool";
import { parseProxy, proxyFor } from "./proxy";

export interface RequestOptions {
  readonly method?: string;
  readonly headers?: Record<string, string | string[]>;
  readonly body?: string | Buffer;
  readonly tls?: Tls;
  /** Applies to every host. Without it, HTTPS_PROXY, HTTP_PROXY and NO_PROXY choose the proxy. */
  readonly proxy?: string;
  /** Milliseconds for the whole exchange. */
  readonly timeout?: number;
  /** The longest reply to accept, in bytes. */
  readonly limit?: number;
  /** A pool that the caller will close. By default a shared pool is used. */
  readonly pool?: ConnectionPool;
}

export interface HttpResponse {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: Buffer;
}

const DEFAULT_TIMEOUT = 30_000;
const DEFAULT_LIMIT = 64 * 2 ** 20;
const sharedPool = new ConnectionPool();

/** A request that got no usable reply. `code` is Node's own, or `EMSGSIZE` for a reply past the limit. */
export class NetworkError extends Error {
  constructor(
    message: string,
    readonly code?: string,
  ) {
    super(message);
  }
}

/** Sends one request. An HTTP error status is returned as a reply, and redirects are not followed. */
export function request(url: string | URL, options: RequestOptions = {}): Promise<HttpResponse> {
  const { limit = DEFAULT_LIMIT } = options;
  return exchange(url, options, async (response) => {
    const tooLong = new NetworkError(`the reply is longer than the limit of ${limit} bytes`, "EMSGSIZE");
    if (options.method !== "HEAD" && Number(response.headers["content-length"]) > limit) throw tooLong;
    const chunks: Buffer[] = [];
    let length = 0;
    for await (const chunk of response as AsyncIterable<Buffer>) {
      length += chunk.length;
      if (length > limit) throw tooLong;
      chunks.push(chunk);
    }
    return { status: response.statusCode ?? 0, headers: response.headers, body: Buffer.concat(chunks) };
  });
}

/** Resolves when the headers arrive; `timeout` covers only that. The caller must read or destroy the stream. */
export function openStream(url: string | URL, options: RequestOptions, signal: AbortSignal): Promise<IncomingMessage> {
  return exchange(url, options, (response) => Promise.resolve(response), signal);
}

async function exchange<T>(
  address: string | URL,
  options: RequestOptions,
  read: (response: IncomingMessage) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  const { method = "GET", body, tls, timeout = DEFAULT_TIMEOUT, pool = sharedPool } = options;
  environment().signal?.throwIfAborted();
  const url = new URL(address);
  const proxy = options.proxy ? parseProxy(options.proxy) : proxyFor(url);
  const length = body === undefined ? {} : { "content-length": Buffer.byteLength(body) };
  const headers = { "user-agent": "pulumi-flux-bootstrap", ...length, ...options.headers };
  const { closed } = pool;
  const outgoing = pool.start(url, proxy, { method, headers, tls });

  const settled = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  try {
    return await new Promise<T>((resolve, reject) => {
      const fail = (message: string, code: string): void => {
        reject(new NetworkError(message, code));
      };
      timer = setTimeout(fail, timeout, `timed out after ${timeout / 1000}s`, "ETIMEDOUT");
      signal?.addEventListener("abort", fail.bind(null, "cancelled", "ABORT_ERR"), { signal: settled.signal });
      // Otherwise the agent would return the proxy's refusal as if it were the server's reply.
      outgoing.on("proxyConnect", ({ statusCode }: { statusCode: number }) => {
        if (statusCode !== 200) fail(`the proxy refused the tunnel with HTTP ${statusCode}`, "EPROXY");
      });
      outgoing.on("error", reject);
      outgoing.on("response", (response) => void read(response).then(resolve, reject));
      outgoing.end(body);
    });
  } catch (error) {
    const code = (error as NodeJS.ErrnoException).code;
    // A socket that still waits for the proxy is not yet attached to the request, so only the pool can close it.
    if (code === "ETIMEDOUT" && proxy && !outgoing.socket) pool.close();
    outgoing.destroy();
    // A server may close an idle connection just as we reuse it.
    if (code === "ECONNRESET" && outgoing.reusedSocket && method === "GET" && !closed.aborted) {
      return await exchange(url, options, read, signal);
    }
    const reason = messageOf(error).replace(/^aborted$/, "the connection was reset before the reply ended");
    throw new NetworkError(`${url.host}${proxy ? ` through the proxy ${proxy.host}` : ""}: ${reason.trim()}`, code);
  } finally {
    clearTimeout(timer);
    settled.abort();
  }
}
