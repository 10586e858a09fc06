import { idOf, type ObjectRef } from "../../kube/object";

/** The objects that the program manages in this run. */
export interface OwnObjects {
  readonly namespace: string;
  readonly refs: readonly ObjectRef[];
  /** Secrets that the arguments name but give no contents for. A Secret that we made becomes the user's in this way. */
  readonly userProvidedSecrets: readonly string[];
}

/** Those of our objects that the program no longer holds, and has not handed over to the user. */
export function leftoversIn(ours: readonly ObjectRef[], { refs, userProvidedSecrets }: OwnObjects): ObjectRef[] {
  const wanted = new Set(refs.map(idOf));
  const handedOver = ({ kind, name }: ObjectRef): boolean => kind === "Secret" && userProvidedSecrets.includes(name);
  return ours.filter((ref) => !wanted.has(idOf(ref)) && !handedOver(ref));
}
