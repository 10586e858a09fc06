import * as http from "node:http";
import * as https from "node:https";
import { text } from "node:stream/consumers";

export interface Reply {
  status: number;
  body?: unknown;
  headers?: Record<string, string>;
}

export type RequestOptions = https.RequestOptions & { body?: unknown };

/** Sends a request, with a JSON body if there is one, and resolves as soon as the headers arrive. */
export function send(url: string, { body, headers, ...options }: RequestOptions = {}): Promise<http.IncomingMessage> {
  return new Promise((resolve, reject) => {
    const payload = body === undefined ? "" : JSON.stringify(body);
    const defaults = { "content-type": "application/json", "content-length": Buffer.byteLength(payload) };
    (url.startsWith("https:") ? https : http)
      .request(url, { agent: false, ...options, headers: Object.assign(defaults, headers) }, resolve)
      .on("error", reject)
      .end(payload);
  });
}

/** Sends a request and reads the answer, parsed if it is JSON. */
export async function request(url: string, options?: RequestOptions): Promise<Reply> {
  const response = await send(url, options);
  const content = await text(response);
  const isJson = content !== "" && response.headers["content-type"]?.includes("json");
  return { status: response.statusCode ?? 0, body: isJson ? JSON.parse(content) : content };
}

/** Answers requests with JSON. What `handle` throws becomes a 500. */
export function jsonListener(
  handle: (request: http.IncomingMessage, body: unknown) => Promise<Reply>,
): http.RequestListener {
  return (incoming, response) => {
    void text(incoming)
      .then((content) => handle(incoming, content ? JSON.parse(content) : undefined))
      .catch((error: unknown): Reply => ({ status: 500, body: { message: String(error) } }))
      .then(({ status, body, headers }) => {
        response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
      });
  };
}

/** Passes a request on to a plain HTTP server, and its answer back. */
export function relay(incoming: http.IncomingMessage, response: http.ServerResponse, to: http.RequestOptions): void {
  const { method, headers, url: path } = incoming;
  const upstream = http.request({ method, headers, path, agent: false, ...to }, (answer) => {
    answer.on("error", () => response.destroy()).pipe(response.writeHead(answer.statusCode ?? 502, answer.headers));
  });
  upstream.on("error", () => (response.headersSent ? response.destroy() : response.writeHead(502).end()));
  response.on("close", () => upstream.destroy());
  incoming.pipe(upstream);
}
