import type { RetryContext } from "../../lib/retry";
import { gitSource, type GitSourceAccess } from "./git/source";
import { ociSource, type OciSourceAccess } from "./oci/source";
import type { Source } from "./source";

/** The address and the credentials of a source, as a step's input holds them. One member for each kind of source. */
export type SourceAccess = GitSourceAccess | OciSourceAccess;

export function openSource(access: SourceAccess, context: RetryContext): Source {
  return access.kind === "GitRepository" ? gitSource(access, context) : ociSource(access, context);
}
