import type { Config } from "../args/config";
import { type Artifact, artifactOpener, type OpenCheckout } from "../flux/build/artifact";
import { inputsComparer } from "../flux/build/compare";
import type { FileTree } from "../flux/build/file-tree";
import type { Kustomize } from "../flux/build/generate";
import { comparableSourceSpec, kustomizationSpec } from "../flux/build/specs";
import type { FluxObject, SourceRef } from "../flux/model/kinds";
import {
  decodedData,
  holdsCiphertext,
  isEncrypted,
  type VariablesObject,
  variableSourcesOf,
} from "../flux/model/variables";
import { isKind, KINDS } from "../kube/live";
import { idOf, type Manifest, manifestFor, type ObjectRef, refOf } from "../kube/object";
import { cached } from "../lib/batch";
import { environment } from "../lib/environment";
import { objectsAt, stringsIn } from "../lib/json";
import { orUnknown } from "../lib/unknown";
import type { Build } from "../prune/build";
import { walk } from "../prune/walk";
import { renderVariables } from "../variables/render";

export interface Readers {
  readonly openCheckout: OpenCheckout;
  readonly kustomize: Kustomize;
  readonly variables: (ref: ObjectRef) => Promise<VariablesObject>;
}

/** An object as Flux will apply it. A value that only Flux can decrypt is unknown. */
export interface Declaration {
  readonly manifest: Manifest;
  /** The `idOf` of the Kustomization that applies it. */
  readonly by: string;
}

/** What the root and its descendants will apply to this cluster. */
export interface Declared {
  /** By `idOf`, with those nearest to the root first. Several Kustomizations may apply the same object. */
  readonly objects: ReadonlyMap<string, readonly Declaration[]>;
  /** By the Kustomization's `idOf`. It is `undefined` where Flux would find no source or no path. */
  readonly builds: ReadonlyMap<string, Build | undefined>;
  /** The values of the Secrets from which Kustomizations take variables. */
  readonly secrets: readonly string[];
  /** The files of a source, or `undefined` if Flux would get none. */
  filesOf(source: SourceRef): Promise<FileTree | undefined>;
}

/** Each object once, as the Kustomization nearest to the root applies it. */
export function distinctDeclarations({ objects }: Declared): Declaration[] {
  return [...objects.values()].flatMap(([first]) => first ?? []);
}

/** Builds the tree of Kustomizations as on an empty cluster. `fluxObjects` hold our source and the root. */
export async function buildDeclared(
  config: Config,
  fluxObjects: readonly Manifest[],
  { openCheckout, kustomize, ...readers }: Readers,
): Promise<Declared> {
  const { install } = config;
  const specOf = (ref: ObjectRef): object | undefined =>
    objectsAt(
      fluxObjects.find((object) => idOf(object) === idOf(ref)),
      "spec",
    )[0];
  const checkout = {
    kind: install.source.kind,
    spec: comparableSourceSpec(specOf(install.source)),
    afterOurCommit: true,
  };
  const change = {
    install,
    before: checkout,
    after: checkout,
    rootSpec: kustomizationSpec(specOf(install.root)),
    managesItself: !config.source.ref,
    variables: renderVariables(config),
  };
  const read = new Map<string, Promise<VariablesObject>>();
  const variables = (ref: ObjectRef): Promise<VariablesObject> => cached(read, idOf(ref), () => readers.variables(ref));
  const { model, checker } = await walk([], change, {
    compare: inputsComparer(openCheckout),
    variables,
    async kustomize(files, folder) {
      environment().signal?.throwIfAborted();
      const { objects, error } = await kustomize(files, folder);
      return {
        objects: objects && (await Promise.all(objects.map((one) => withoutCiphertext(one, variables)))),
        error,
      };
    },
  });

  const [objects, builds] = [new Map<string, Declaration[]>(), new Map<string, Build | undefined>()];
  for (const kustomization of model.kustomizations.filter(({ spec }) => !spec?.kubeConfig)) {
    const build = await checker.readAndBuild(model.finalSettings(kustomization));
    builds.set(idOf(kustomization), build);
    for (const manifest of build?.objects ?? [])
      cached(objects, idOf(manifest), () => []).push({ manifest, by: idOf(kustomization) });
  }

  const secrets = model.kustomizations
    .flatMap(variableSourcesOf)
    .filter(({ kind }) => kind === KINDS.secret.kind)
    .map(async (ref) => {
      const manifest = objects.get(idOf(ref))?.[0]?.manifest ?? change.variables.find((one) => idOf(one) === idOf(ref));
      const found = manifest ? decodedData(manifest) : await variables(ref);
      return typeof found === "object" ? stringsIn(found) : [];
    });

  const open = artifactOpener(openCheckout);
  const artifactOf = (sourceRef: SourceRef): Artifact | undefined =>
    model.finalSettings({ ...manifestFor(install.root), spec: { sourceRef } } satisfies FluxObject).artifact;
  return {
    objects,
    builds,
    secrets: (await Promise.all(secrets)).flat(),
    async filesOf(source) {
      const artifact = artifactOf(source);
      return artifact && open(artifact);
    },
  };
}

/** SOPS leaves the keys readable. So only what uses an encrypted value is unknown, and not all that could use one. */
async function withoutCiphertext(object: Manifest, readLive: Readers["variables"]): Promise<Manifest> {
  if (!isEncrypted(object)) return object;
  const isSecret = isKind(KINDS.secret, object);
  // Somebody may have decrypted the Secret into the cluster already.
  const live = isSecret ? await readLive(refOf(object)) : "missing";
  const hide = (key: string, value: unknown): unknown =>
    holdsCiphertext(value) ? orUnknown(typeof live === "object" ? live[key] : undefined) : value;
  const plain = { ...object, sops: undefined, ...(isSecret && { data: undefined, stringData: textIn(object) }) };
  return JSON.parse(JSON.stringify(plain, hide)) as Manifest;
}

/** Under `data`, the ciphertext stands in place of the base64, unless kustomize has generated the Secret. */
function textIn(secret: Manifest): object {
  const encrypted = Object.entries(objectsAt(secret, "data")[0] ?? {}).filter(([, value]) => holdsCiphertext(value));
  return { ...decodedData(secret), ...Object.fromEntries(encrypted) };
}
