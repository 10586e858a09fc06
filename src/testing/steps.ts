import * as pulumi from "@pulumi/pulumi";
import type { SourceAccess } from "../flux/sources/open";
import { knownHostsName } from "../git/ssh/known-hosts";
import type { InputOf, OutputOf, StepName } from "../steps";
import type { Envelope, StepResult } from "../steps/runtime/protocol";
import { HOST_KEY } from "./keys";
import { smallRelease } from "./release";

const COMMIT = "1".repeat(40);

/** A semver range resolves to the tag `v1.0.0`. */
function revisionOf(source: SourceAccess): string {
  const tag = source.ref?.tag ?? "v1.0.0";
  if (source.kind === "GitRepository") return `${source.ref ? tag : source.branch}@sha1:${COMMIT}`;
  return source.ref.digest ?? `${tag}@sha256:${"1".repeat(64)}`;
}

/** The output of each step that has one, when the cluster and the repository start empty, and all goes well. */
const OUTPUTS: { [Name in StepName]?: (input: InputOf<Name>) => OutputOf<Name> } = {
  "read-release": ({ version = "v2.8.8", components }) => ({ ...smallRelease(components), version }),
  "read-source": ({ source }) =>
    source.kind === "GitRepository" && !source.ref
      ? { missingRef: `branch ${source.branch}`, changes: [] }
      : { revision: revisionOf(source), changes: [] },
  "read-cluster": () => ({
    // With no server, several components do not count as sharing a cluster.
    server: "",
    context: "",
    kubernetesVersion: "v1.99.0",
    objects: {},
    unreadable: [],
    controllers: [],
    kustomizations: [],
    hasKustomizations: false,
    servesPolicies: true,
    omittedComponents: {},
    omittedShards: {},
    readers: {},
    removable: [],
    denied: [],
  }),
  "read-build-inputs": ({ requests }) => ({ results: requests.map(() => ({ after: { absent: true } })), contents: {} }),
  "pin-context": () => ({ name: "", server: "", inputDigest: "", since: 0 }),
  "scan-host-key": ({ url }) => ({ server: url, knownHosts: `${knownHostsName(url)} ${HOST_KEY}` }),
  commit: () => ({ commit: COMMIT, of: "" }),
  teardown: () => ({ claim: "claim", server: "" }),
  "sync-gate": ({ source }) => ({ revision: revisionOf(source) }),
  "resolve-ref": ({ source }) => ({ revision: revisionOf(source) }),
};

/** The outputs of a command that runs a step. Gives nothing for any other, or while the step's input is unknown. */
export function stepOutputs(command: unknown, stdin: unknown): { stdout: string; stderr: string } | undefined {
  const name = command === "claim" ? "teardown" : String(command).replace(/^flux-bootstrap:/, "");
  const envelope = /^globalThis\.envelope = ([^\n]*);\n/.exec(String(pulumi.runtime.unwrapRpcSecret(stdin)))?.[1];
  if (envelope === undefined) return undefined;
  const { input } = JSON.parse(envelope) as Envelope<never>;
  const reply: StepResult<unknown> = { output: OUTPUTS[name as StepName]?.(input), notes: [], at: 0 };
  return { stdout: JSON.stringify(reply), stderr: "" };
}
