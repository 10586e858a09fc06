import { type Repository, waitFor } from "../../sandbox";
import type { World } from "./world";

export const NOTIFYING = { components: ["source-controller", "kustomize-controller", "notification-controller"] };

export const pulls = (repository: Repository, state = "open") => repository.api<any[]>("GET", `/pulls?state=${state}`);
export const hooks = (repository: Repository) => repository.api<any[]>("GET", "/hooks");

export async function merge(repository: Repository, number: number, style: "squash" | "rebase" | "merge") {
  // Gitea refuses until it has checked the request for conflicts.
  await waitFor(`a merge of #${number}`, () =>
    repository.api("POST", `/pulls/${number}/merge`, { Do: style }).then(
      () => true,
      () => false,
    ),
  );
}

/** Starts an update, and resolves once it shows the pull request that it waits for. */
export async function upUntilPullRequest(world: World) {
  const run = world.stack.start(["up", "--yes", "--skip-preview"]);
  const shown = await run.waitForOutput(/Waiting for the merge of \S+\s/);
  const [request, ...others] = await pulls(world.repository);
  expect(others).toEqual([]);
  expect(shown.trim()).toBe(`Waiting for the merge of ${request.html_url}`);
  return { request, done: run.done };
}
