/**
 * Every step, by its file's name. The program imports only these types: each step is bundled by scripts/build.ts and
 * runs in a process of its own.
 */
export interface Steps {
  "read-release": typeof import("./read-release");
  "read-source": typeof import("./read-source");
  "read-cluster": typeof import("./read-cluster");
  "read-server": typeof import("./read-server");
  "read-kustomizations": typeof import("./read-kustomizations");
  "read-variables": typeof import("./read-variables");
  "read-build-inputs": typeof import("./read-build-inputs");
  "read-deletions": typeof import("./read-deletions");
  "raise-guard": typeof import("./raise-guard");
  "scan-host-key": typeof import("./scan-host-key");
  "pin-context": typeof import("./pin-context");
  "check-sync-access": typeof import("./check-sync-access");
  "check-admission": typeof import("./check-admission");
  "disable-pruning": typeof import("./disable-pruning");
  "migrate-crds": typeof import("./migrate-crds");
  "record-readers": typeof import("./record-readers");
  commit: typeof import("./commit");
  "resolve-ref": typeof import("./resolve-ref");
  teardown: typeof import("./teardown");
  "pause-self-management": typeof import("./pause-self-management");
  "apply-crds": typeof import("./apply-crds");
  "apply-prerequisites": typeof import("./apply-prerequisites");
  "restart-controllers": typeof import("./restart-controllers");
  "remove-leftovers": typeof import("./remove-leftovers");
  "controllers-gate": typeof import("./controllers-gate");
  "sync-gate": typeof import("./sync-gate");
  "remove-leftover-secrets": typeof import("./remove-leftover-secrets");
}

export type StepName = keyof Steps;
export type InputOf<Name extends StepName> = Parameters<Steps[Name]["step"]["run"]>[0]["input"];
export type OutputOf<Name extends StepName> = Awaited<ReturnType<Steps[Name]["step"]["run"]>>;
