import type { Config } from "../args/config";
import { DEFAULTS } from "../args/settings";
import { listIn } from "../flux/build/kustomization";
import { effectiveFields } from "../flux/render/fields";
import { type RenderedInstall, renderInstall } from "../flux/render/install";
import { defaultFiles, fluxFolder } from "../flux/render/managed-files";
import { idOf, type Manifest } from "../kube/object";
import { normalizeQuantities } from "../kube/quantity";
import type { Problem } from "../lib/failure";
import { canonicalJson, isObject } from "../lib/json";
import { kustomizationOf } from "./build";

type Files = Record<string, string>;

export interface Builder {
  /** Builds Flux's folder alone. Both functions give nothing if the build fails. */
  folder(files: Files): Promise<readonly Manifest[] | undefined>;
  /** Builds it with what the sync path's kustomization and the root's own spec add. */
  asFlux(files: Files): Promise<readonly Manifest[] | undefined>;
}

/** The arguments that change Flux's objects, with a default and without one. */
const WITH_DEFAULT = [
  "registry",
  "tolerationKeys",
  "watchAllNamespaces",
  "logLevel",
  "clusterDomain",
  "interval",
] as const;
const WITHOUT_DEFAULT = [
  ...(["size", "storage", "sharding", "platform", "commonLabels", "commonAnnotations", "tolerations"] as const),
  ...(["nodeSelector", "resources", "priorityClassName", "featureGates", "serviceAccountAnnotations"] as const),
  ...(["proxy", "multitenancy", "decryption", "imagePullSecret", "variables", "patches"] as const),
];

/** For each argument that is set and that changes Flux's objects, the change that unsets it. */
function unsetting(config: Config): [argument: string, unset: Partial<Config>][] {
  const { sync, source, secretNames } = config;
  const all: [string, Partial<Config>][] = [
    ...WITH_DEFAULT.map((name): [string, Partial<Config>] => [name, { [name]: DEFAULTS[name] }]),
    ...WITHOUT_DEFAULT.map((name): [string, Partial<Config>] => [name, { [name]: undefined }]),
    ["sync.rootInterval", { sync: { ...sync, rootInterval: undefined } }],
    ["sync.retryInterval", { sync: { ...sync, retryInterval: undefined } }],
    ["sync.ignore", { sync: { ...sync, ignore: undefined } }],
    ["sync.proxy", { secretNames: { ...secretNames, proxy: undefined } }],
    ["sync.verify", { source: { ...source, verification: undefined } }],
  ];
  return all.filter(([, unset]) => canonicalJson({ ...config, ...unset }) !== canonicalJson(config));
}

/** Every effective value with its field, mapped to that field's name. The order of a list does not count. */
function valuesIn(objects: readonly Manifest[] = []): Map<string, string> {
  return new Map(
    objects.flatMap((object) =>
      [...effectiveFields(normalizeQuantities(object))].map(([name, value]) => {
        const field = `${idOf(object)} ${name.replace(/\[\d+\]/g, "[]")}`;
        return [JSON.stringify([field, value]), field] as const;
      }),
    ),
  );
}

/** Compares what the arguments ask for with `built`, which Flux will build from the `files` in Git. */
export async function overriddenArguments(
  config: Config,
  rendered: RenderedInstall,
  { files, built }: { files: Files; built: readonly Manifest[] },
  build: Builder,
): Promise<Problem | undefined> {
  const given = unsetting(config);
  if (given.length === 0) return undefined;
  const render = (unset: Partial<Config>): RenderedInstall => renderInstall({ ...config, ...unset }, rendered.release);
  const unsetAll = given.reduce<Partial<Config>>((all, [, unset]) => ({ ...all, ...unset }), {});
  const [unasked, unpatched] = [render(unsetAll).objects, rendered.objects];
  const isAdded = (object: Manifest): boolean => !unasked.some((other) => idOf(other) === idOf(object));
  const usual = valuesIn([...unasked, ...unpatched.filter(isAdded)]);
  const builtIds = new Set(built.map(idOf));
  const alone = await build.folder(defaultFiles(rendered.managedFiles));
  const asked = valuesIn(alone?.filter((object) => builtIds.has(idOf(object))));
  const result = valuesIn(built);
  const lost = [...asked].filter(([value]) => !usual.has(value) && !result.has(value));
  if (lost.length === 0) return undefined;

  // An argument asks for a value if the build lacks it without that argument. A patch overrides it if the reverse holds.
  const withoutArgument = await Promise.all(
    given.map(async ([name, unset]) => ({
      name,
      values: valuesIn(await build.folder(defaultFiles(render(unset).managedFiles))),
    })),
  );
  const { path, content } = kustomizationOf(files, fluxFolder(rendered.managedFiles));
  const patches = listIn(content, "patches");
  const withoutPatch = await Promise.all(
    patches.map(async (entry, index) => {
      const text = JSON.stringify({ ...content, patches: patches.filter((other) => other !== entry) });
      const file = isObject(entry) && typeof entry.path === "string" ? ` (${entry.path})` : "";
      return {
        name: `patches[${index}]${file} in ${path}`,
        values: valuesIn(await build.asFlux({ ...files, [path]: text })),
      };
    }),
  );
  const elsewhere = `${path}, the sync path's kustomization or the root's own spec`;
  const evidence = lost.slice(0, 12).map(([value, field]) => {
    const names = withoutArgument.filter(({ values }) => values.size > 0 && !values.has(value)).map(({ name }) => name);
    const patch = withoutPatch.find(({ values }) => values.has(value))?.name ?? elsewhere;
    return `${patch} overrides ${names.join(" and ") || "an argument"}: ${field}`;
  });
  return {
    code: "overlay-conflict",
    cause: "Git overrides what the arguments ask for",
    evidence,
    remedy:
      "Remove the patch or the argument. To refine an argument, move the patch into patches, which is applied last.",
  };
}
