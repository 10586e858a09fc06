import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { pack } from "tar-stream";
import type { OciRegistry } from "../../sandbox";
import { LOOPBACK } from "../../sandbox/host/ports";

export const CHART_LAYER = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";

/** As `helm package` does. */
export async function packageChart(name: string, files: Record<string, string | Buffer>): Promise<Buffer> {
  const archive = pack();
  for (const [path, contents] of Object.entries(files)) archive.entry({ name: `${name}/${path}` }, contents);
  archive.finalize();
  return gzipSync(await buffer(archive));
}

/** As `helm push` does. */
export async function pushChart(registry: OciRegistry, files: Record<string, string>): Promise<void> {
  const json = files["Chart.yaml"]!;
  const { name, version } = JSON.parse(json);
  const config = { mediaType: "application/vnd.cncf.helm.config.v1+json", json };
  await registry.pushLayers(`charts/${name}:${version}`, { [CHART_LAYER]: await packageChart(name, files) }, config);
}

/** A Helm repository over HTTP. With `password`, it wants the login of the user "robot". */
export async function startChartRepository(password?: string) {
  const files = new Map<string, Buffer>();
  const entries: Record<string, object[]> = {};
  const requests: { path: string; authorization?: string }[] = [];
  const server = createServer(({ url: path = "", headers: { authorization } }, response) => {
    requests.push({ path, authorization });
    const body = path === "/charts/index.yaml" ? JSON.stringify({ apiVersion: "v1", entries }) : files.get(path);
    if (password && authorization !== `Basic ${btoa(`robot:${password}`)}`) response.writeHead(401).end();
    else response.writeHead(body ? 200 : 404).end(body);
  });
  await once(server.listen(0, LOOPBACK), "listening");
  return {
    url: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}/charts`,
    requests,
    /** `at` is where the index says that the archive is. */
    publish(name: string, version: string, archive: Buffer, at = "") {
      files.set(`/charts/${name}-${version}.tgz`, archive);
      (entries[name] ??= []).push({ apiVersion: "v2", name, version, urls: [`${at}${name}-${version}.tgz`] });
    },
    stop() {
      server.closeAllConnections();
      server.close();
    },
  };
}
