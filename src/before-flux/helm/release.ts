import type { Kustomize } from "../../flux/build/generate";
import { releaseNameOf, type ReleaseTarget } from "../../flux/model/helm-release";
import { kindsDefinedIn, type ServedKind } from "../../kube/discovery";
import { isKind, KINDS } from "../../kube/live";
import { idOf, type Manifest, type Metadata, withMetadata } from "../../kube/object";
import { canonicalJson, type JsonObject, valueAt } from "../../lib/json";
import { type BuiltEntry, entryFailure } from "../entry";
import type { Inputs } from "../inputs";
import type { ChartLoader, ChartReference } from "./chart";
import { type PostRenderer, postRender } from "./post-render";
import type { ChartFiles } from "./repositories";
import { composeValues, type ValuesSpec } from "./values";

export interface TemplateRequest {
  readonly files: ChartFiles;
  readonly releaseName: string;
  readonly namespace: string;
  readonly values: JsonObject;
  /** For `.Capabilities.APIVersions`. */
  readonly apiVersions: readonly string[];
  /** Whether to add the objects in the chart's crds folder. */
  readonly includeCrds: boolean;
}

/** Renders a chart with the real Helm, as `helm template` does. */
export type HelmTemplate = (request: TemplateRequest) => Promise<{ objects?: readonly Manifest[]; error?: string }>;

export interface HelmTools {
  readonly charts: ChartLoader;
  readonly template: HelmTemplate;
  readonly kustomize: Kustomize;
}

interface ReleaseSpec extends ValuesSpec, ChartReference, Omit<ReleaseTarget, "chart"> {
  readonly postRenderers?: readonly PostRenderer[];
  readonly commonMetadata?: Pick<Metadata, "labels" | "annotations">;
  readonly install?: {
    readonly crds?: string;
    readonly skipCRDs?: boolean;
    readonly createNamespace?: boolean;
    readonly disableWait?: boolean;
    readonly strategy?: { readonly name: string };
    readonly remediation?: { readonly retries?: number; readonly remediateLastFailure?: boolean };
  };
}

export interface RenderedRelease extends Omit<BuiltEntry, "ref"> {
  readonly createdNamespace?: Manifest;
}

const HOOK = "helm.sh/hook";

/** The objects that helm-controller's install will apply, apart from its hooks. `kinds` are served by then. */
export async function renderRelease(
  definition: Manifest,
  inputs: Inputs,
  kinds: readonly ServedKind[],
  { charts, template, kustomize }: HelmTools,
): Promise<RenderedRelease> {
  const { entry, origins } = inputs;
  const spec = (definition.spec ?? {}) as ReleaseSpec;
  const { install = {}, postRenderers = [] } = spec;
  const [releaseName, namespace] = [releaseNameOf(entry.name, spec), spec.targetNamespace ?? entry.namespace ?? ""];
  const [values, chart] = [await composeValues(spec, inputs), await charts.load(spec)];
  const render = async (revision: string, served: readonly ServedKind[], includeCrds = false): Promise<Manifest[]> => {
    const apiVersions = [...new Set(served.flatMap(({ apiVersion, kind }) => [apiVersion, `${apiVersion}/${kind}`]))];
    const files = chart.filesAt(revision);
    const { objects, error } = await template({ files, releaseName, namespace, values, apiVersions, includeCrds });
    if (objects) return [...objects];
    // A parser's error quotes parts of values, which redaction would miss.
    const message = origins.secrets.length > 0 ? error?.replace(/(parse error on \S+|decode YAML).*/s, "$1") : error;
    const remedy = "Correct it in Git. If the chart asks for a CRD, list the Kustomization with that CRD first.";
    throw entryFailure(entry, "entry-invalid", `has a chart that does not render, ${chart.title}`, remedy, [
      message ?? "",
    ]);
  };

  // Flux renders the chart again. What differs between two renders, such as a generated key or our commit, will differ then.
  const [revision, otherRevision] = ["0".repeat(12), "1".repeat(12)];
  const withCrds = await render(revision, kinds, !install.skipCRDs && install.crds !== "Skip");
  const crds = withCrds.filter((object) => isKind(KINDS.crd, object));
  const served = [...kinds, ...kindsDefinedIn(crds)];
  const rendered = crds.length > 0 ? await render(revision, served) : withCrds;
  const again = await render(otherRevision, served);

  const isHook = ({ metadata }: Manifest): boolean => metadata.annotations?.[HOOK] !== undefined;
  const templated = rendered.filter((object) => !isHook(object));
  const ownership = {
    labels: { "app.kubernetes.io/managed-by": "Helm" },
    annotations: { "meta.helm.sh/release-name": releaseName, "meta.helm.sh/release-namespace": namespace },
  };
  const manifests = [
    ...crds.filter((crd) => !rendered.some((object) => idOf(object) === idOf(crd))),
    ...(await postRender(templated, postRenderers, kustomize, inputs)).map((object) =>
      withMetadata(withMetadata(object, spec.commonMetadata), ownership),
    ),
  ];

  const podsOf = (object?: Manifest): string => canonicalJson([valueAt(object, ["spec", "template"])]);
  const restarting = templated.filter(
    (object) => podsOf(object) !== podsOf(again.find((other) => idOf(other) === idOf(object))),
  );
  const hooks = rendered.filter(({ metadata }) => /(pre|post)-install/.test(metadata.annotations?.[HOOK] ?? ""));
  const looksUp = Object.entries(chart.filesAt(revision)).some(
    ([path, text]) => path.includes("templates/") && /\blookup\s+["$.(]/.test(text.toString()),
  );
  const { retries = 0, remediateLastFailure = false } = install.remediation ?? {};
  return {
    objects: manifests.map((manifest) => ({ manifest, manager: "helm-controller" })),
    mustBeReady:
      (retries !== 0 || remediateLastFailure) && !install.disableWait && install.strategy?.name !== "RetryOnFailure",
    createdNamespace:
      install.createNamespace && spec.targetNamespace
        ? { ...KINDS.namespace, metadata: { name: namespace, labels: { name: namespace } } }
        : undefined,
    notes: [
      `the chart is ${chart.title}`,
      ...restarting.map(
        (object) => `${idOf(object)} may restart once when Flux adopts it, since its pods differ in each render`,
      ),
      ...(looksUp ? ["its templates call lookup, which finds nothing until Flux adopts it"] : []),
      ...(hooks.length > 0 ? [`its hooks run only when Flux adopts it: ${hooks.map(idOf).join(", ")}`] : []),
    ],
  };
}
