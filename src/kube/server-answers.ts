import { Failure, messageOf } from "../lib/failure";
import { request } from "../lib/http/request";
import { type ClusterAccess, type KubeContext, resolveContext } from "./kubeconfig";

type Address = Pick<KubeContext, "server"> & Partial<KubeContext>;

/** Whether the API server answers a request without credentials. An unusable kubeconfig leaves only `lastServer`. */
export async function serverAnswers(access: ClusterAccess, lastServer: string): Promise<boolean> {
  let address: Address = { server: lastServer };
  try {
    address = resolveContext(access);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
  }
  return answersAt(address);
}

export async function answersAt({ server, tls, proxy }: Address): Promise<boolean> {
  try {
    const { status } = await request(`${server}/version`, { tls, proxy, timeout: 10_000 });
    // A gateway in front of a deleted cluster answers 404 or 5xx.
    return status !== 404 && status < 500;
  } catch (error) {
    return /certificate/i.test(messageOf(error));
  }
}
