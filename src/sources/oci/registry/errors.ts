import { Failure } from "../../../lib/failure";
import type { HttpResponse, NetworkError } from "../../../lib/http/request";
import { objectsAt, tryParseJson } from "../../../lib/json";

interface Address {
  readonly url: string;
  readonly password?: string;
}

/** A new token or role takes some seconds to be accepted. */
const NEW_LOGIN_SECONDS = 20;

export function badArtifact(url: string, fault: string, code: "bad-artifact" | "too-large" = "bad-artifact"): Failure {
  const remedy = "Check oci.url, and push the manifests alone with `flux push artifact`.";
  return new Failure({ code, cause: `${url} ${fault}`, remedy });
}

export function explainStatus({ url, password }: Address, { status, body }: HttpResponse): Failure {
  const errors = objectsAt(tryParseJson(body.toString()), "errors").slice(0, 3);
  const evidence = errors.map(({ code, message }) => JSON.stringify([code, message]).slice(0, 300));
  if (status === 401 || status === 403) {
    return new Failure({
      code: "credentials-rejected",
      cause: `${url} refused ${password === undefined ? "an anonymous pull" : "our login"} with HTTP ${status}`,
      evidence,
      remedy:
        "Set oci.username and oci.password to a login that may pull. Some registries also answer so for a repository that does not exist.",
      retryForSeconds: NEW_LOGIN_SECONDS,
    });
  }
  const isBusy = status >= 500 || status === 408 || status === 429;
  return new Failure({
    code: isBusy ? "server-busy" : "bad-artifact",
    cause: `${url} answered with HTTP ${status}`,
    evidence,
    remedy: isBusy ? "Check the registry's status and rate limits, and run again." : "Check oci.url and oci.insecure.",
    retryForSeconds: isBusy ? Infinity : 0,
  });
}

export function explainNetworkError({ url }: Address, { code = "", message }: NetworkError): Failure {
  if (code === "EMSGSIZE") return badArtifact(url, `sends too much: ${message}`, "too-large");
  if (/CERT|SIGNATURE/.test(code)) {
    const remedy = "Set oci.caCertificate to the PEM of the authority that signed it.";
    const cause = "this machine does not trust the registry's certificate";
    return new Failure({ code: "certificate", cause, evidence: [message], remedy });
  }
  const speaksHttp = /wrong version number|packet length too long/.test(message);
  return new Failure({
    code: "registry-unreachable",
    cause: speaksHttp ? `${url} does not speak HTTPS` : `cannot reach the registry: ${message}`,
    remedy: speaksHttp
      ? "For plain HTTP, set oci.insecure."
      : "Check oci.url, the network, and oci.proxy or HTTPS_PROXY.",
    retryForSeconds: speaksHttp ? 0 : Infinity,
  });
}
