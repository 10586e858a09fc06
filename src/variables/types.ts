import type * as pulumi from "@pulumi/pulumi";

/* eslint-disable @typescript-eslint/no-explicit-any -- Pulumi's schema has no other type for "text, number or boolean". */

/** Values for Flux's `postBuild` substitution. Numbers and booleans are taken as text. */
export interface Variables {
  /** The variables in the ConfigMap. One that is a Pulumi secret goes into the Secret. None by default. */
  readonly values?: Record<string, pulumi.Input<any>>;
  /** The variables in the Secret. They are Pulumi secrets, however you pass them. None by default. */
  readonly secrets?: Record<string, pulumi.Input<any>>;
  /** The name of both objects, in Flux's namespace; `cluster-variables` by default. */
  readonly name?: string;
  /** Whether the root Kustomization substitutes the variables too; true by default. */
  readonly root?: boolean;
}
