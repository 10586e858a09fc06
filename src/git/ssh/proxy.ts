import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { pipeline } from "node:stream/promises";
import { SocksClient } from "socks";
import { messageOf, type Problem } from "../../lib/failure";
import { hostOf, socksProxyFor, splitProxy } from "../../lib/http/proxy";
import type { Workspace } from "../workspace";

/** OpenSSH has no SOCKS client, and netcat is not everywhere. So ssh runs this, to reach the SOCKS client in this process. */
const PROXY_COMMAND = `const socket = require("net").connect(Number(process.argv[2]), "127.0.0.1").setNoDelay();
process.stdin.pipe(socket).on("error", () => {}).on("close", () => process.stdin.destroy()).pipe(process.stdout);`;

/** A port on loopback that leads through a SOCKS5 proxy to one SSH server. */
export class SshProxy {
  /** Why the latest connection through the proxy failed. ssh sees only that its connection was closed. */
  problem?: Problem;
  private readonly listener = createServer({ noDelay: true }, (client) => void this.forward(client)).unref();

  private constructor(
    private readonly proxy: URL,
    private readonly server: URL,
  ) {}

  /** Gives nothing unless the environment names a proxy for the `ssh://` URL. */
  static async open(url: string): Promise<SshProxy | undefined> {
    const server = new URL(url);
    const proxy = socksProxyFor(server);
    if (!proxy) return undefined;
    const opened = new SshProxy(proxy, server);
    await once(opened.listener.listen(0, "127.0.0.1"), "listening");
    return opened;
  }

  /** Returns the line for ssh_config. */
  install(workspace: Workspace): string {
    workspace.write("proxy.cjs", PROXY_COMMAND);
    return `ProxyCommand node proxy.cjs ${(this.listener.address() as AddressInfo).port}`;
  }

  close(): void {
    this.listener.close();
  }

  private async forward(client: Socket): Promise<void> {
    const { proxy, server } = this;
    const { address, username, password } = splitProxy(proxy.href);
    const subject = `the proxy ${address} in ALL_PROXY`;
    client.on("error", () => undefined);
    this.problem = unreachable(`${subject} has not connected to ${server.host}`);
    try {
      const { socket } = await SocksClient.createConnection({
        command: "connect",
        proxy: { type: 5, host: hostOf(proxy), port: Number(proxy.port || 1080), userId: username, password },
        destination: { host: hostOf(server), port: Number(server.port || 22) },
        set_tcp_nodelay: true,
      });
      this.problem = undefined;
      // ssh reports a connection that breaks from here on.
      pipeline(client, socket, client).catch(() => undefined);
    } catch (error) {
      const message = messageOf(error);
      this.problem = /authentication/i.test(message)
        ? loginRefused(`${subject} refused the login`)
        : unreachable(`${subject} did not connect to ${server.host}: ${message}`);
      client.destroy();
    }
  }
}

function unreachable(cause: string): Problem {
  const remedy = "Check that the proxy is running and can reach the server, or list the server in NO_PROXY.";
  return { code: "git-unreachable", cause, remedy, retryForSeconds: Infinity };
}

function loginRefused(cause: string): Problem {
  const remedy = "Write ALL_PROXY as socks5://user:password@host:port, with the user and the password percent-encoded.";
  return { code: "credentials-rejected", cause, remedy, retryForSeconds: 10 };
}
