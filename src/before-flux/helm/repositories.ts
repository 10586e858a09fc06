import type { Reference } from "../../flux/model/reference";
import { highestTags } from "../../flux/model/semver";
import { KINDS } from "../../kube/live";
import { idOf, type Manifest } from "../../kube/object";
import { Failure, problemIn } from "../../lib/failure";
import { followRedirects } from "../../lib/http/redirects";
import { type HttpResponse, NetworkError, request } from "../../lib/http/request";
import { systemTrust } from "../../lib/http/trust";
import { objectsAt, tryParseJson } from "../../lib/json";
import { retry, type RetryOptions, withTimeout } from "../../lib/retry";
import type { Step } from "../../lib/step";
import { parseYaml } from "../../lib/yaml/parse";
import { findArtifact } from "../../sources/oci/artifact";
import { explainNetworkError, explainStatus } from "../../sources/oci/registry/errors";
import { unpackLayer } from "../../sources/oci/registry/layer";
import { locationOf } from "../../sources/oci/registry/location";
import { Registry } from "../../sources/oci/registry/registry";
import { entryFailure } from "../entry";
import type { Inputs } from "../inputs";

/** A chart's files, by their paths from its Chart.yaml. */
export type ChartFiles = Record<string, string | Buffer>;

/** The `spec` of a HelmRepository or an OCIRepository. */
interface RepositorySpec {
  readonly url: string;
  readonly insecure?: boolean;
  readonly passCredentials?: boolean;
  readonly secretRef?: { readonly name: string };
  readonly certSecretRef?: { readonly name: string };
  readonly ref?: Reference;
  readonly layerSelector?: { readonly mediaType?: string };
}

interface Login {
  readonly username?: string;
  readonly password?: string;
  readonly caCertificate?: string;
  readonly clientCertificate: { readonly cert?: string; readonly key?: string };
}

const CHART_LAYER = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
/** source-controller's own limit for an index. */
const MAX_BYTES = 50 * 2 ** 20;
/** The cluster may reach a repository that this machine never will. */
const RETRY_SECONDS = 60;

/** Fetches charts from this machine, with the login that the source object names. */
export class Repositories {
  constructor(
    private readonly inputs: Inputs,
    private readonly step: Step,
    private readonly options: RetryOptions,
  ) {}

  /** From a HelmRepository of either type. `version` may be a range. */
  chart(source: Manifest, name: string, version: string): Promise<ChartFiles> {
    return this.fetch(source, async (spec, login) => {
      const url = spec.url.replace(/\/+$/, "");
      if (!url.startsWith("oci://")) return unpackChart(await download(url, name, version, spec, login), url);
      // A tag cannot hold a plus sign.
      const ref = /^v?\d+\.\d+\.\d+\S*$/.test(version) ? { tag: version.replace("+", "_") } : { semver: version };
      const layerSelector = { mediaType: CHART_LAYER };
      return (await pull({ ...spec, url: `${url}/${name}`, ref, layerSelector }, login)).files;
    });
  }

  /** From an OCIRepository. */
  artifact(source: Manifest): Promise<{ files: ChartFiles; digest: string }> {
    return this.fetch(source, pull);
  }

  private async fetch<T>(source: Manifest, work: (spec: RepositorySpec, login: Login) => Promise<T>): Promise<T> {
    const spec = source.spec as object as RepositorySpec;
    const login = await this.loginFor(spec, source.metadata.namespace);
    try {
      const context = withTimeout(RETRY_SECONDS, this.step.next());
      return await retry(idOf(source), context, () => work(spec, login), this.options);
    } catch (error) {
      const { cause, evidence = [] } = problemIn(error);
      throw entryFailure(
        this.inputs.entry,
        "chart-unavailable",
        `gets no chart from ${idOf(source)}: ${cause}`,
        "Check the chart's name and version, and the source's URL, secretRef and certSecretRef. This machine must reach the source without the cluster's cloud identity. If it cannot, commit the chart, and point the HelmRelease at that folder.",
        evidence,
      );
    }
  }

  private async loginFor({ url, secretRef, certSecretRef }: RepositorySpec, namespace?: string): Promise<Login> {
    const read = async (ref: RepositorySpec["secretRef"], keys: string[]): Promise<Partial<Record<string, string>>> =>
      ref ? this.inputs.data({ ...KINDS.secret, name: ref.name, namespace }, keys) : {};
    const tls = await read(certSecretRef, ["ca.crt", "tls.crt", "tls.key"]);
    const secret = await read(secretRef, ["username", "password", ".dockerconfigjson"]);
    const { username, password } = dockerLogin(secret[".dockerconfigjson"], url) ?? secret;
    if (password) this.inputs.origins.secrets.push(password);
    const clientCertificate = { cert: tls["tls.crt"], key: tls["tls.key"] };
    return { username, password, caCertificate: tls["ca.crt"], clientCertificate };
  }
}

/** Only the entry for the registry's own host. */
function dockerLogin(config: string | undefined, url: string): { username?: string; password?: string } | undefined {
  if (config === undefined) return undefined;
  const hostOf = (address: string): string | undefined => {
    const asUrl = address.replace(/^(\w+:\/\/)?/, "oci://");
    return URL.canParse(asUrl) ? locationOf(asUrl).host : undefined;
  };
  const auths = Object.entries(objectsAt(tryParseJson(config), "auths")[0] ?? {});
  const found = auths.find(([address]) => hostOf(address) === hostOf(url))?.[1];
  const { auth, username, password } = (found ?? {}) as Partial<Record<string, string>>;
  if (!auth) return { username, password };
  const [user, ...rest] = Buffer.from(auth, "base64").toString().split(":");
  return { username: user, password: rest.join(":") };
}

function failure(cause: string, evidence?: readonly string[]): Failure {
  return new Failure({ code: "chart-unavailable", cause, evidence, remedy: "" });
}

async function pull(
  { url, insecure, ref = {}, layerSelector }: RepositorySpec,
  login: Login,
): Promise<{ files: ChartFiles; digest: string }> {
  if (!/^oci:/.test(url) || !URL.canParse(url)) throw failure("its URL is not of the form oci://host/repository");
  if ("semverFilter" in ref) throw failure("it has a semverFilter, which only Flux evaluates");
  const registry = new Registry({ url, insecure, ...login });
  const artifact = await findArtifact(registry, ref);
  if (!artifact) throw failure(`${url} has no artifact for ${JSON.stringify(ref)}`);
  const files = await unpackChart(await registry.layer(artifact.manifest, layerSelector?.mediaType), url);
  return { files, digest: artifact.revision.replace(/.*:/, "") };
}

async function download(
  url: string,
  name: string,
  range: string,
  { passCredentials }: RepositorySpec,
  { username = "", password, caCertificate, clientCertificate }: Login,
): Promise<Buffer> {
  if (!/^https?:/.test(url) || !URL.canParse(url)) throw failure("its URL starts with neither https:// nor oci://");
  const base = new URL(url);
  base.pathname = base.pathname.replace(/\/?$/, "/");
  const tls = { ...systemTrust(caCertificate), ...clientCertificate };
  const get = async (path: string): Promise<Buffer> => {
    const start = new URL(path, base);
    start.search ||= base.search;
    const send = (to: URL): Promise<HttpResponse> => {
      const isTrusted = password && [base.origin, passCredentials && start.origin].includes(to.origin);
      const basic = `Basic ${Buffer.from(`${username}:${password ?? ""}`).toString("base64")}`;
      return request(to, { headers: isTrusted ? { authorization: basic } : {}, tls, limit: MAX_BYTES });
    };
    const address = { url: start.origin + start.pathname, password };
    const reply = await followRedirects(start, send, (reason) => failure(`${address.url} ${reason}`)).catch(
      (error: unknown) => {
        throw error instanceof NetworkError ? explainNetworkError(address, error) : error;
      },
    );
    if (reply.status !== 200) throw explainStatus(address, reply);
    return reply.body;
  };

  const text = (await get("index.yaml")).toString();
  const [index] = parseYaml(text, (fault) => failure(`its index.yaml is not valid YAML: ${fault}`));
  const entries = objectsAt(index?.value, "entries", name) as { version?: unknown; urls?: string[] }[];
  const versions = entries.map(({ version }) => String(version));
  const wanted = versions.includes(range) ? range : highestTags(versions, range)[0];
  const [path] = entries.find(({ version }) => String(version) === wanted)?.urls ?? [];
  if (path !== undefined && URL.canParse(path, base.href)) return get(path);
  const known = versions.length > 0 ? [`Its versions include ${versions.slice(0, 5).join(", ")}`] : [];
  throw failure(`its index has no chart ${name} of the version ${range}`, known);
}

/** An archive holds the chart in a folder. `helm package` has applied .helmignore already. */
export async function unpackChart(archive: Buffer, origin: string): Promise<ChartFiles> {
  const files = [...(await unpackLayer(archive, origin))].flatMap(([path, bytes]) => {
    const inChart = path.replace(/^[^/]*\/?/, "");
    return bytes === "folder" || ["", ".helmignore"].includes(inChart) ? [] : [[inChart, bytes] as const];
  });
  return Object.fromEntries(files);
}
