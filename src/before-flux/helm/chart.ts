import { posix } from "node:path";
import { entryAt, type FileTree, leavesAt } from "../../flux/build/file-tree";
import { FLUX_KINDS, type SourceRef } from "../../flux/model/kinds";
import { normalizeSpecPath, relativePath } from "../../flux/model/paths";
import { idOf, type Manifest, type ObjectRef } from "../../kube/object";
import { decodeText } from "../../lib/decode-text";
import type { Failure } from "../../lib/failure";
import { InvalidValue } from "../../lib/invalid-value";
import { type JsonObject, objectsAt, valueAt } from "../../lib/json";
import { entryFailure, invalidEntry } from "../entry";
import type { Inputs } from "../inputs";
import type { HelmController } from "./controller";
import { type ChartFiles, type Repositories, unpackChart } from "./repositories";
import { mergeValues, readValues, withoutNullValues } from "./values";

/** The `spec` of a HelmChart, which a HelmRelease has under `chart`. */
interface ChartSpec {
  readonly chart: string;
  readonly version?: string;
  readonly sourceRef: SourceRef;
  readonly reconcileStrategy?: string;
  readonly valuesFiles?: readonly string[];
  readonly ignoreMissingValuesFiles?: boolean;
  readonly verify?: object;
}

export interface ChartReference {
  readonly chart?: { readonly spec?: ChartSpec };
  readonly chartRef?: SourceRef;
}

export interface Chart {
  /** Its name and version. */
  readonly title: string;
  /** The files as Flux packages them. `revision` is that of a Git source, which may go into the chart's version. */
  filesAt(revision: string): ChartFiles;
}

/** A HelmChart that Flux has just made has this generation. It goes into the version of a chart with `valuesFiles`. */
const FIRST_GENERATION = "1";
const MAX_DEPTH = 10;

/** Gets a HelmRelease's chart as source-controller and helm-controller do. */
export class ChartLoader {
  constructor(
    private readonly inputs: Inputs,
    private readonly repositories: Repositories,
    private readonly controller: HelmController,
  ) {}

  async load({ chart, chartRef }: ChartReference): Promise<Chart> {
    const { entry } = this.inputs;
    if (chart?.spec?.sourceRef) return this.fromSpec(chart.spec, entry.namespace);
    if (!chartRef) throw invalidEntry(entry, "has neither chart nor chartRef");
    const ref = sourceRefIn(entry.namespace, chartRef);
    if (ref.kind === FLUX_KINDS.externalArtifact.kind) throw this.unreadable(`only the cluster has ${idOf(ref)}`);
    const source = await this.inputs.source(ref);
    if (ref.kind === FLUX_KINDS.helmChart.kind) return this.fromSpec(source.spec as object as ChartSpec, ref.namespace);

    if (valueAt(source, ["spec", "verify"]) && !valueAt(source, ["spec", "ref", "digest"])) throw this.unverified();
    const { files, digest } = await this.repositories.artifact(source);
    return this.chartOf(files, () => (this.controller.tracksDigests ? [digest.slice(0, 12)] : []));
  }

  private async fromSpec(spec: ChartSpec, namespace: string | undefined): Promise<Chart> {
    if (spec.verify) throw this.unverified();
    const ref = sourceRefIn(namespace, spec.sourceRef);
    const generation = spec.valuesFiles?.length ? [FIRST_GENERATION] : [];
    if (ref.kind === FLUX_KINDS.helmRepository.kind) {
      const files = await this.repositories.chart(await this.inputs.source(ref), spec.chart, spec.version ?? "*");
      return this.chartOf(await this.withValuesFiles(files, spec, (path) => files[path]), () => generation);
    }
    const tree = await this.inputs.origins.declared.filesOf(ref);
    if (!tree) throw this.inputs.missing(idOf(ref));
    const files = await this.fromTree(tree, normalizeSpecPath(spec.chart), ref.namespace);
    return this.chartOf(await this.withValuesFiles(files, spec, (path) => tree.bytes(path)), (revision) => [
      ...(spec.reconcileStrategy === "Revision" ? [revision] : []),
      ...generation,
    ]);
  }

  /** A folder with its dependencies, or an archive. */
  private async fromTree(tree: FileTree, path: string, namespace: string | undefined, depth = 0): Promise<ChartFiles> {
    const top = await entryAt(tree, path);
    if (top?.kind === "file") return unpackChart((await tree.bytes(path)) ?? Buffer.alloc(0), path);
    const leaves = await leavesAt(tree, path);
    const unreadable = leaves.find(({ kind }) => kind === "unreadable");
    if (unreadable) throw this.unreadable(unreadable.reason ?? "");
    if (!top || depth > MAX_DEPTH) throw invalidEntry(this.inputs.entry, `finds no chart at ${path} in its source`);
    const read = leaves.map(async (leaf) => [relativePath(path, leaf.path), (await tree.bytes(leaf.path)) ?? ""]);
    const files = Object.fromEntries(await Promise.all(read)) as ChartFiles;

    const listing = ["Chart.lock", "requirements.lock", "requirements.yaml"].find((name) => name in files);
    const dependencies = objectsAt(this.yamlIn(files, listing ?? "Chart.yaml"), "dependencies");
    for (const { name = "", version = "*", repository = "" } of dependencies as Partial<Record<string, string>>[]) {
      const isVendored = (file: string): boolean => file.replace(/(-v?\d[^/]*\.tgz|\/.*)$/, "") === name;
      if (Object.keys(files).some((file) => file.startsWith("charts/") && isVendored(file.slice("charts/".length))))
        continue;
      const local = normalizeSpecPath(posix.join(path, repository.slice("file://".length) || `charts/${name}`));
      const added = /^(file:\/\/|$)/.test(repository)
        ? await this.fromTree(tree, local, namespace, depth + 1)
        : await this.repositories.chart(this.repositoryAt(repository, namespace), name, version);
      for (const [file, contents] of Object.entries(added)) files[`charts/${name}/${file}`] = contents;
    }
    return files;
  }

  /** Flux takes a dependency's login from a HelmRepository with the same URL. */
  private repositoryAt(url: string, namespace: string | undefined): Manifest {
    const bare = (address: unknown): string => String(address).replace(/\/+$/, "");
    const declared = [...this.inputs.origins.declared.objects.values()].flat().find(({ manifest }) => {
      const isCandidate = manifest.kind === FLUX_KINDS.helmRepository.kind && manifest.metadata.namespace === namespace;
      return isCandidate && bare(valueAt(manifest, ["spec", "url"])) === bare(url);
    });
    const anonymous = { ...FLUX_KINDS.helmRepository, metadata: { name: "of a dependency" }, spec: { url } };
    return declared ? this.inputs.known(declared) : anonymous;
  }

  /** The files take the place of the chart's own values.yaml. */
  private async withValuesFiles(
    files: ChartFiles,
    { valuesFiles = [], ignoreMissingValuesFiles }: ChartSpec,
    read: (path: string) => string | Buffer | undefined | Promise<Buffer | undefined>,
  ): Promise<ChartFiles> {
    let values: JsonObject = {};
    for (const path of valuesFiles) {
      const contents = await read(normalizeSpecPath(path));
      if (contents === undefined && ignoreMissingValuesFiles) continue;
      values = mergeValues(values, this.yamlIn(contents === undefined ? {} : { [path]: contents }, path));
    }
    return valuesFiles.length > 0 ? { ...files, "values.yaml": JSON.stringify(values) } : files;
  }

  /** Many charts put their version into a pod's labels, so it must have the build metadata that Flux gives it. */
  private chartOf(packaged: ChartFiles, metadataAt: (revision: string) => readonly string[]): Chart {
    const files = { ...packaged };
    for (const path of Object.keys(files)) {
      if (this.controller.dropsNullDefaults && /^(charts\/[^/]+\/)*values\.yaml$/.test(path))
        files[path] = JSON.stringify(withoutNullValues(this.yamlIn(files, path)));
    }
    const chart: JsonObject & { name?: string; version?: string | number } = this.yamlIn(files, "Chart.yaml");
    const version = String(chart.version);
    return {
      title: `${chart.name ?? ""} ${version}`,
      filesAt(revision) {
        const metadata = metadataAt(revision).join(".");
        const versioned = { ...chart, version: `${version.replace(/^v|\+.*/g, "")}+${metadata}` };
        return metadata === "" ? files : { ...files, "Chart.yaml": JSON.stringify(versioned) };
      },
    };
  }

  private yamlIn(files: ChartFiles, path: string): JsonObject {
    const { entry } = this.inputs;
    const contents = files[path];
    if (contents === undefined) throw invalidEntry(entry, `has a chart without the file ${path}`);
    try {
      return readValues(decodeText(Buffer.from(contents)));
    } catch (error) {
      throw error instanceof InvalidValue ? invalidEntry(entry, `has a chart whose ${path} ${error.message}`) : error;
    }
  }

  private unreadable(reason: string): Failure {
    const remedy =
      "Take the chart from a HelmRepository, an OCIRepository or the source that the component syncs from.";
    return entryFailure(this.inputs.entry, "entry-unreadable", `has a chart that we cannot read: ${reason}`, remedy);
  }

  /** Installing it would bypass the verification. */
  private unverified(): Failure {
    const remedy = "Take the chart from an OCIRepository with ref.digest, which needs no signature to be trusted.";
    return entryFailure(this.inputs.entry, "entry-unreadable", "has a chart that only Flux can verify", remedy);
  }
}

function sourceRefIn(namespace: string | undefined, ref: SourceRef): ObjectRef {
  return { apiVersion: FLUX_KINDS.helmChart.apiVersion, namespace, ...ref };
}
