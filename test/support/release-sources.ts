import { type OciRegistry, startOciRegistry } from "../../sandbox";
import { expectRun, type World } from "./world";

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

/** A successful `up`, during which the commit that the status line asks for is tagged. Returns the revision. */
export async function upAndTag(world: World, tag: string, message?: string): Promise<string> {
  const running = world.stack.start(["up", "--yes", "--skip-preview"]);
  const commit = await running.waitForOutput(/(?<=(tag|to) commit )[0-9a-f]{40}/);
  await world.repository.tag(tag, commit, message);
  expectRun(await running.done, true);
  await world.expectSynced();
  return `${tag}@sha1:${commit}`;
}
