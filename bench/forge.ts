import { Arena, nodeToSettle, succeeded } from "./arena";
import { alternate } from "./samples";

/** Times a first bootstrap from Gitea's token alone, and one with a key that is registered already. */
export function forgeCost(runs: number): Promise<[withForge: number[], withKey: number[]]> {
  const bootstrap = (usesForge: boolean): Promise<number> =>
    Arena.use({}, async (arena) => {
      const { baseUrl, caCertificate, token } = arena.sandbox.git;
      const gitea = { repository: arena.repository.fullName, baseUrl, caCertificate, token };
      await (usesForge ? arena.setArguments({ git: undefined, gitea }) : arena.registerKey());
      await nodeToSettle(arena);
      return (await succeeded(arena.bootstrap("pulumi"))).seconds;
    });
  return alternate(
    runs,
    () => bootstrap(true),
    () => bootstrap(false),
  );
}
