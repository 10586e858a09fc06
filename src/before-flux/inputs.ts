import { isHelmRelease, isKustomization } from "../flux/model/kinds";
import { decodedData } from "../flux/model/variables";
import type { LiveObject } from "../kube/live";
import { idOf, type Manifest, type ObjectRef, refOf } from "../kube/object";
import { atMost, type Failure } from "../lib/failure";
import { canonicalJson } from "../lib/json";
import { hasUnknown } from "../lib/unknown";
import { type Declaration, type Declared, distinctDeclarations } from "./declared";
import { asArgument, entryFailure, invalidEntry } from "./entry";

export interface Origins {
  readonly declared: Declared;
  /** The Secrets and the ConfigMap that the stack makes. */
  readonly own: readonly Manifest[];
  readonly live: (ref: ObjectRef) => Promise<LiveObject | undefined>;
  /** Gets each value that is read from a Secret, for redaction. */
  readonly secrets: string[];
}

const FROM_THE_STACK = "Pass the value in variables.secrets, or create that object before the component";

/** Finds the objects that one entry reads, as they will be when Flux installs the entry. */
export class Inputs {
  constructor(
    readonly entry: ObjectRef,
    readonly origins: Origins,
  ) {}

  /** The entry's own Kustomization or HelmRelease. */
  definition(): Manifest {
    const found = this.declaration(this.entry);
    if (found) return this.known(found);
    const candidates = distinctDeclarations(this.origins.declared)
      .map(({ manifest }) => manifest)
      .filter((object) => isKustomization(object) || isHelmRelease(object))
      .map(refOf)
      .sort((a, b) => similarity(b, this.entry) - similarity(a, this.entry));
    throw entryFailure(
      this.entry,
      "entry-missing",
      "is applied neither by the root nor by its descendants",
      "Correct the entry, or commit the object. An entry without a namespace is looked for in Flux's own.",
      [...candidates.slice(0, 5).map((ref) => `The source has ${asArgument(ref)}`), ...this.unbuilt()],
    );
  }

  /** A source, from Git or else from the cluster. */
  async source(ref: ObjectRef): Promise<Manifest> {
    const found = this.declaration(ref);
    const object = found ? this.known(found) : ((await this.origins.live(ref)) as Manifest | undefined);
    if (object) return object;
    throw this.missing(idOf(ref));
  }

  /** The `keys` that a ConfigMap or a Secret has, as text. With `optional`, the object may be missing. */
  async data(ref: ObjectRef, keys: readonly string[], optional = false): Promise<Partial<Record<string, string>>> {
    const pick = (object: Manifest | LiveObject): Record<string, string> =>
      Object.fromEntries(Object.entries(decodedData(object)).filter(([key]) => keys.includes(key)));
    const found = this.declaration(ref);
    const planned = this.origins.own.find((object) => idOf(object) === idOf(ref)) ?? found?.manifest;
    const object = planned && !hasUnknown(pick(planned)) ? planned : await this.origins.live(ref);
    if (!object && found) throw this.unknownValue(found);
    if (!object && !optional) throw this.missing(idOf(ref));
    const data = object ? pick(object) : {};
    if (ref.kind === "Secret") this.origins.secrets.push(...Object.values(data));
    return data;
  }

  /** The object, unless it holds a value that we cannot know. */
  known(declaration: Declaration): Manifest {
    if (hasUnknown(declaration.manifest)) throw this.unknownValue(declaration);
    return declaration.manifest;
  }

  missing(what: string): Failure {
    const remedy = "Commit it, or create it before the component.";
    const fault = `needs ${what}, which is neither in the source nor in the cluster`;
    return entryFailure(this.entry, "entry-input-missing", fault, remedy, this.unbuilt());
  }

  private declaration(ref: ObjectRef): Declaration | undefined {
    const all = this.origins.declared.objects.get(idOf(ref)) ?? [];
    if (new Set(all.map(({ manifest }) => canonicalJson(manifest))).size <= 1) return all[0];
    const evidence = all.map(({ by }) => `Applied by ${by}`);
    throw invalidEntry(this.entry, `is ambiguous: ${idOf(ref)} is defined in different ways`, evidence);
  }

  private unknownValue({ manifest, by }: Declaration): Failure {
    const { objects, builds } = this.origins.declared;
    const unread = builds.get(by)?.substitution?.unknownVariables ?? "";
    if (/^(ConfigMap|Secret)\//.test(unread) && !objects.has(unread)) return this.missing(unread);
    return entryFailure(
      this.entry,
      "entry-unreadable",
      `needs a value in ${idOf(manifest)} that only Flux can decrypt`,
      `${FROM_THE_STACK}. To use the value as a variable, take it out of the encrypted file.`,
      [`${by} applies it, and the value is encrypted there or comes from an encrypted variable.`],
    );
  }

  /** The Kustomizations that may hold what was not found. */
  private unbuilt(): string[] {
    const lines = [...this.origins.declared.builds].flatMap(([id, build]) => {
      const reason = build ? (build.error ?? build.inputs.unreadable[0]?.reason) : "its source or its path is missing";
      return reason === undefined ? [] : `${id} could not be read in full: ${reason}`;
    });
    return atMost(5, lines);
  }
}

/** The share of letter pairs that two names have in common, with the kind as a tie-breaker. */
function similarity(a: ObjectRef, b: ObjectRef): number {
  const pairsOf = ({ name }: ObjectRef): string[] => Array.from(name.slice(1), (_, at) => name.slice(at, at + 2));
  const [left, right] = [pairsOf(a), pairsOf(b)];
  const shared = left.filter((pair) => right.includes(pair)).length;
  return shared / Math.max(1, left.length, right.length) + (a.kind === b.kind ? 0.01 : 0);
}
