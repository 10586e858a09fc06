import { type OciRegistry, startOciRegistry } from "../../sandbox";

/** A registry for the tests of the enclosing block. */
export function sharedRegistry(): OciRegistry {
  const registry = {} as OciRegistry;
  beforeAll(async () => Object.assign(registry, await startOciRegistry()));
  afterAll(() => registry.stop());
  return registry;
}

/** The members of `oci` that reach the repository `fleet` on one of the registry's hosts. */
export function ociAccess({ hosts, username, password, caCertificate }: OciRegistry, host: keyof typeof hosts) {
  const url = `oci://${hosts[host]}/fleet`;
  return host === "open" ? { url, insecure: true } : { url, username, password, caCertificate };
}
