import * as http from "node:http";
import * as https from "node:https";
import type { Socket } from "node:net";
import type { Certificate } from "../host/certificates";
import { Breaker, CountedFault, type Undo } from "../host/fault";
import { Forwarder } from "../host/forwarder";
import { relay } from "../host/http";
import { LOOPBACK } from "../host/ports";
import type { Scope } from "../host/scope";
import type { Gitea } from "./gitea";
import type { GitLabApi } from "./gitlab-api";

/** These strike whoever comes next, source-controller included. */
export interface FrontFaults {
  /** The next connections, over SSH, HTTP or HTTPS, are reset at their first bytes. */
  resetConnections(count: number): Undo;
  /** The next connections are accepted and never answered. */
  stallConnections(count: number): Undo;
  /** Open connections break and new ones are refused. */
  cut(): Undo;
  /** The next HTTP or HTTPS requests get this status. */
  httpStatus(status: number, count: number, headers?: Record<string, string>): Undo;
  /** The next POSTs to the API take effect, and then their connections break. */
  loseReplies(count: number): Undo;
  /** How many resets, stalls, statuses and lost replies have yet to strike. */
  pending(): number;
}

export interface Fronts {
  /** `host:port` of each. */
  hosts: Record<"ssh" | "http" | "https", string>;
  sshConnections(): number;
  /** Each request to the API so far, as its method and path. */
  apiCalls: string[];
  faults: FrontFaults;
}

/** The ports on which clients reach Gitea and GitLab's API, and where the network's faults happen. */
export async function startFronts(
  scope: Scope,
  gitea: Gitea,
  gitlab: GitLabApi,
  certificate: Certificate,
): Promise<Fronts> {
  const mishaps = new CountedFault<"reset" | "stall">();
  const statuses = new CountedFault<{ status: number; headers?: Record<string, string> }>();
  const lostReplies = new CountedFault<true>();
  const apiCalls: string[] = [];
  let sshConnections = 0;

  const serve: http.RequestListener = (request, response) => {
    const { method = "", url = "", socket } = request;
    if (url.startsWith("/api/")) apiCalls.push(`${method} ${url}`);
    if (url.startsWith("/api/") && method === "POST" && lostReplies.take()) {
      socket.write = () => socket.destroy().destroyed;
    }
    const { status, headers } = statuses.take() ?? {};
    if (status) response.writeHead(status, { "content-type": "text/plain", ...headers }).end(http.STATUS_CODES[status]);
    else if (url.startsWith("/api/v4/")) gitlab.listener(request, response);
    else relay(request, response, { host: LOOPBACK, port: gitea.httpPort });
  };

  async function front(target: number, port?: number): Promise<Forwarder> {
    const forwarder = new Forwarder(port ?? (await scope.port()), (client: Socket) => {
      if (target === gitea.sshPort) sshConnections++;
      const mishap = mishaps.take();
      if (mishap === "reset") client.once("data", () => client.resetAndDestroy());
      return mishap ? undefined : target;
    });
    await forwarder.open();
    return forwarder;
  }

  const ssh = await front(gitea.sshPort, gitea.publicSshPort);
  const plain = await front(await scope.listen(http.createServer(serve)));
  const secure = await front(await scope.listen(https.createServer(certificate, serve)));
  const breaker = new Breaker([ssh, plain, secure]);
  // A cut that nothing undoes, so that a late undo cannot reopen the ports.
  scope.defer(() => breaker.cut());

  return {
    hosts: { ssh: `${LOOPBACK}:${ssh.port}`, http: `${LOOPBACK}:${plain.port}`, https: `${LOOPBACK}:${secure.port}` },
    sshConnections: () => sshConnections,
    apiCalls,
    faults: {
      resetConnections: (count) => mishaps.add("reset", count),
      stallConnections: (count) => mishaps.add("stall", count),
      cut: () => breaker.cut(),
      httpStatus: (status, count, headers) => statuses.add({ status, headers }, count),
      loseReplies: (count) => lostReplies.add(true, count),
      pending: () => mishaps.left + statuses.left + lostReplies.left,
    },
  };
}
