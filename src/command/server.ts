import { AsyncResource } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { createInterface } from "node:readline";
import { isObject, tryParseJson } from "../lib/json";
import type { Address, ClientRequest, Reply } from "./protocol";

/** `signal` aborts when the client is gone, as when Pulumi cancels its Command. */
export type Handler = (request: ClientRequest, signal: AbortSignal) => Promise<Reply>;

/** By secret. */
const handlers = new Map<unknown, Handler>();
const latestSecrets = new Map<unknown, string>();
let listening: Promise<number> | undefined;

/**
 * Answers one request at the address that it returns. The server never keeps this process alive. A failed inline program
 * withdraws nothing, so a handler also goes when the next run gives one with the same `key`.
 */
export async function serveOnce(key: unknown, handler: Handler): Promise<{ address: Address; withdraw: () => void }> {
  const secret = randomUUID();
  handlers.delete(latestSecrets.get(key));
  latestSecrets.set(key, secret);
  // Pulumi's SDK finds the run of an inline program through the async context.
  handlers.set(secret, AsyncResource.bind(handler));
  const port = await (listening ??= listen());
  const withdraw = (): void => {
    handlers.delete(secret);
    latestSecrets.delete(key);
  };
  return { address: { port, secret }, withdraw };
}

async function listen(): Promise<number> {
  const server = createServer(accept).listen(0, "127.0.0.1");
  await once(server, "listening");
  return (server.unref().address() as AddressInfo).port;
}

function accept(socket: Socket): void {
  const gone = new AbortController();
  socket.unref().on("close", () => {
    gone.abort();
  });
  socket.on("error", () => undefined);
  const lines = createInterface({ input: socket }).on("error", () => undefined);
  lines.once("line", (line) => {
    const request: unknown = tryParseJson(line);
    const secret = isObject(request) && request.secret;
    const handler = handlers.get(secret);
    handlers.delete(secret);
    if (handler) void handler(request as ClientRequest, gone.signal).then((reply) => socket.end(JSON.stringify(reply)));
    else socket.destroy();
  });
}
