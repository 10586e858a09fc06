import { startGitServer } from "../sandbox";
import { commitAndPush } from "../src/git/push";
import { Repository } from "../src/git/repository";

/** Seconds until `count` clusters' commits are all on one branch. */
export async function pushAtOnce(count: number): Promise<number> {
  const git = await startGitServer();
  try {
    const repository = await git.createRepository("fleet", { files: { "README.md": "Fleet\n" } });
    const { privateKey, publicKey } = await git.newKey();
    await repository.addDeployKey(publicKey);
    const remote = {
      transport: "ssh",
      url: repository.sshUrl,
      key: { privateKey },
      knownHosts: git.knownHosts,
    } as const;
    const context = { deadline: Date.now() + 600_000, report: (): void => undefined };
    const pushTarget = { branch: "main", author: { name: "Flux", email: "" } };
    const started = performance.now();
    const pushes = Array.from({ length: count }, (_, index) => {
      const edit = {
        subject: () => Promise.resolve("Add"),
        changes: () => Promise.resolve({ [`clusters/${index}/file`]: `${index}\n` }),
      };
      return Repository.retry("the push", { remote }, context, (clone) => commitAndPush(clone, pushTarget, edit));
    });
    await Promise.all(pushes);
    const seconds = (performance.now() - started) / 1000;
    if ((await repository.files()).length !== count + 1) throw new Error("A commit was lost");
    return seconds;
  } finally {
    await git.stop();
  }
}
