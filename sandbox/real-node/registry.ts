import { createReadStream } from "node:fs";
import { createServer } from "node:http";
import { Breaker, FaultSet, type Undo } from "../host/fault";
import { Forwarder } from "../host/forwarder";
import { LOOPBACK } from "../host/ports";
import type { Scope } from "../host/scope";
import type { Controller } from "../node/controller";
import { program } from "../programs";
import { buildImage, type Blob, type Image } from "./images";

export interface Registry {
  /** `host:port`. */
  host: string;
  unpullableImage: (substring: string) => Undo;
  refuseRegistry: () => Undo;
}

/**
 * The registry that containerd asks in place of every other. It has every name and tag: a repository that is named
 * after a real controller holds that controller, and any other holds the stand-in.
 */
export async function startRegistry(scope: Scope, controllers: readonly Controller[]): Promise<Registry> {
  const directory = await scope.directory("registry");
  const standIn = await buildImage(directory, await program("stand-in-container"));
  const images = new Map<string, Image>();
  images.set("pause", await buildImage(directory, await program("stand-in-container"), ["pause"]));
  for (const name of controllers) images.set(name, await buildImage(directory, await program(name)));
  const unpullable = new FaultSet<string>();

  function find({ pathname, searchParams }: URL): Blob | undefined {
    const [, repository, reference = ""] = /^\/v2\/(.+)\/(?:manifests|blobs)\/([^/]+)$/.exec(pathname) ?? [];
    if (!repository) return undefined;
    // containerd tells a mirror in `ns` which registry the image names.
    const name = `${searchParams.get("ns") ?? ""}/${repository}:${reference}`;
    if (unpullable.active.some((substring) => name.includes(substring))) return undefined;
    const image = images.get(repository.slice(repository.lastIndexOf("/") + 1)) ?? standIn;
    return reference.startsWith("sha256:") ? image.blobs.find(({ digest }) => digest === reference) : image.manifest;
  }

  const port = await scope.listen(
    createServer((request, response) => {
      const blob = find(new URL(request.url ?? "/", "http://registry"));
      if (!blob) return void response.writeHead(404).end();
      const { mediaType, size, digest, path } = blob;
      response.writeHead(200, { "content-type": mediaType, "content-length": size, "docker-content-digest": digest });
      if (request.method === "HEAD") response.end();
      else createReadStream(path).pipe(response);
    }),
  );
  const front = new Forwarder(await scope.port(), () => port);
  const breaker = new Breaker([front]);
  await front.open();
  // A cut that nothing undoes, so that a late undo cannot reopen the port.
  scope.defer(() => breaker.cut());

  return {
    host: `${LOOPBACK}:${front.port}`,
    unpullableImage: (substring) => unpullable.add(substring),
    refuseRegistry: () => breaker.cut(),
  };
}
