import { KubeClient } from "../../kube/client";
import { connect } from "../../kube/connection";
import { followPin, type PinnedClusterAccess } from "../../kube/pinned-context";
import { environment } from "../../lib/environment";
import type { Step } from "../../lib/step";
import { STEP_FIELD_MANAGER } from "../model/metadata";

/** A client that lasts until `step` ends. */
export function openCluster(access: PinnedClusterAccess, { addSecrets, report }: Step): KubeClient {
  const connection = connect(followPin(access), { report });
  addSecrets(() => connection.secrets());
  environment().signal?.addEventListener("abort", () => {
    connection.close();
  });
  return new KubeClient(connection, STEP_FIELD_MANAGER);
}
