import { createHash, randomUUID } from "node:crypto";
import { mkdir, mkdtemp, readFile, writeFile } from "node:fs/promises";
import * as http from "node:http";
import * as https from "node:https";
import type { Socket } from "node:net";
import { dirname, join } from "node:path";
import { createCertificates } from "../host/certificates";
import { run } from "../host/child";
import { CountedFault, type Undo } from "../host/fault";
import { relay, request } from "../host/http";
import { LOOPBACK } from "../host/ports";
import { Scope } from "../host/scope";
import { waitFor } from "../host/wait";
import { program } from "../programs";

export interface OciRegistry {
  /** `host:port` of each. `open` is plain HTTP with no login. The others are HTTPS, and redirect blobs to `storage`. */
  hosts: Record<"open" | "basic" | "bearer", string>;
  username: string;
  password: string;
  caCertificate: string;
  /** The headers of each request to the host that blobs are redirected to. */
  storageRequests: http.IncomingHttpHeaders[];
  /** Pushes `files` as `repository:tag` with `flux push artifact`, and returns the digest. */
  push(name: string, files: Record<string, string | Buffer>): Promise<string>;
  /** Pushes an artifact with these layers, by their media types, and returns the digest. */
  pushLayers(name: string, layers: Record<string, Buffer>, config?: Config): Promise<string>;
  /** Makes a key pair with cosign. `sign` takes `repository@digest`. */
  newSigner(): Promise<{ publicKey: string; sign(name: string): Promise<void> }>;
  /** These strike the HTTPS hosts. */
  faults: {
    resetConnections(count: number): Undo;
    httpStatus(status: number, count: number): Undo;
    pending(): number;
  };
  stop(): Promise<void>;
}

interface Config {
  mediaType: string;
  json: string;
}

const EMPTY_CONFIG: Config = { mediaType: "application/vnd.oci.empty.v1+json", json: "{}" };

const SIGN_OFFLINE = ["--tlog-upload=false", "--use-signing-config=false", "--new-bundle-format=false"];

/** crane's registry, behind fronts that add TLS, logins and faults. */
export function startOciRegistry(): Promise<OciRegistry> {
  return Scope.open(async (scope) => {
    const directory = await scope.directory("oci");
    const certificates = await createCertificates(directory);
    const crane = { host: LOOPBACK, port: await scope.port() };
    const open = `${crane.host}:${crane.port}`;
    scope.spawn(await program("crane"), ["registry", "serve", `--address=${open}`]);
    await waitFor("crane to serve", () => request(`http://${open}/v2/`).catch(() => undefined));

    const [username, password, token] = ["robot", randomUUID(), randomUUID()];
    const basicLogin = `Basic ${btoa(`${username}:${password}`)}`;
    const [resets, statuses] = [new CountedFault<true>(), new CountedFault<number>()];

    const servers: https.Server[] = [];
    async function serve(listener: http.RequestListener): Promise<string> {
      const server = https.createServer(certificates.server, (incoming, response) => {
        const status = statuses.take();
        if (status) response.writeHead(status).end();
        else listener(incoming, response);
      });
      server.prependListener("connection", (socket: Socket) => resets.take() && socket.resetAndDestroy());
      servers.push(server);
      return `${LOOPBACK}:${await scope.listen(server)}`;
    }

    const storageRequests: http.IncomingHttpHeaders[] = [];
    const storage = await serve((incoming, response) => {
      storageRequests.push(incoming.headers);
      relay(incoming, response, crane);
    });
    const front = (login: string, challenge: (host: string) => string): Promise<string> =>
      serve((incoming, response) => {
        const { url = "", headers } = incoming;
        const asksForToken = url.startsWith("/token?");
        if (headers.authorization !== (asksForToken ? basicLogin : login)) {
          const body = JSON.stringify({ errors: [{ code: "UNAUTHORIZED", message: "authentication required" }] });
          response.writeHead(401, { "www-authenticate": challenge(headers.host ?? "") }).end(body);
        } else if (asksForToken) response.end(JSON.stringify({ token }));
        else if (url.includes("/blobs/")) response.writeHead(307, { location: `https://${storage}${url}` }).end();
        else relay(incoming, response, crane);
      });
    const basic = await front(basicLogin, () => 'Basic realm="sandbox"');
    const bearer = await front(`Bearer ${token}`, (host) => `Bearer realm="https://${host}/token",service="sandbox"`);

    const env = { HOME: directory, COSIGN_PASSWORD: "" };
    return {
      hosts: { open, basic, bearer },
      username,
      password,
      caCertificate: certificates.authority.cert,
      storageRequests,
      async push(name, files) {
        const folder = await mkdtemp(join(directory, "artifact-"));
        for (const [path, content] of Object.entries(files)) {
          await mkdir(dirname(join(folder, path)), { recursive: true });
          await writeFile(join(folder, path), content);
        }
        const origin = ["--source=https://git.test/fleet", `--revision=main@sha1:${"0".repeat(40)}`];
        const flags = [`--path=${folder}`, ...origin, "--insecure-registry", "--output=json"];
        const pushed = await run(await program("flux"), ["push", "artifact", `oci://${open}/${name}`, ...flags], {
          env,
        });
        return (JSON.parse(pushed) as { digest: string }).digest;
      },
      pushLayers: (name, layers, config = EMPTY_CONFIG) => pushLayers(open, name, layers, config),
      async newSigner() {
        const [cosign, cwd] = [await program("cosign"), await mkdtemp(join(directory, "signer-"))];
        await run(cosign, ["generate-key-pair"], { cwd, env });
        const flags = ["--yes", "--key=cosign.key", "--allow-http-registry", ...SIGN_OFFLINE];
        return {
          publicKey: await readFile(join(cwd, "cosign.pub"), "utf8"),
          async sign(name) {
            await run(cosign, ["sign", ...flags, `${open}/${name}`], { cwd, env });
          },
        };
      },
      faults: {
        resetConnections: (count) => {
          for (const server of servers) server.closeIdleConnections();
          return resets.add(true, count);
        },
        httpStatus: (status, count) => statuses.add(status, count),
        pending: () => resets.left + statuses.left,
      },
    } satisfies Omit<OciRegistry, "stop">;
  });
}

interface Descriptor {
  mediaType: string;
  digest: string;
  size: number;
}

async function pushLayers(host: string, name: string, layers: Record<string, Buffer>, config: Config): Promise<string> {
  const [repository = "", tag = ""] = name.split(":");
  async function upload(
    method: string,
    path: (digest: string) => string,
    mediaType: string,
    body: Buffer,
  ): Promise<Descriptor> {
    const digest = `sha256:${createHash("sha256").update(body).digest("hex")}`;
    const url = `http://${host}/v2/${repository}/${path(digest)}`;
    const { ok, status } = await fetch(url, { method, body, headers: { "content-type": mediaType } });
    if (!ok) throw new Error(`${method} ${url}: HTTP ${status}`);
    return { mediaType, digest, size: body.length };
  }
  const blob = (mediaType: string, body: Buffer): Promise<Descriptor> =>
    upload("POST", (digest) => `blobs/uploads/?digest=${digest}`, mediaType, body);
  const manifest = {
    schemaVersion: 2,
    mediaType: "application/vnd.oci.image.manifest.v1+json",
    config: await blob(config.mediaType, Buffer.from(config.json)),
    layers: await Promise.all(Object.entries(layers).map(([mediaType, body]) => blob(mediaType, body))),
  };
  const body = Buffer.from(JSON.stringify(manifest));
  return (await upload("PUT", () => `manifests/${tag}`, manifest.mediaType, body)).digest;
}
