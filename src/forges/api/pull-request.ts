import { digest } from "../../lib/digest";
import { describe, Failure, problemIn } from "../../lib/failure";
import { codeBlock, marker, MAX_COMMENT_LENGTH } from "../../lib/markdown";
import type { Step } from "../../lib/step";
import type { ForgeClient } from "./client";
import type { Branches, PullRequest, PullRequestText } from "./rest-api";

/** What one cluster proposes. Clusters may share a branch, and so a request. */
export interface Proposal extends Branches {
  /** Flux's folder. */
  readonly folder: string;
  readonly summary: string;
}

/** The pull request that an update waits for. */
export class AwaitedPullRequest {
  private request?: PullRequest;
  private isForbidden = false;

  constructor(
    private readonly client: ForgeClient,
    private readonly proposal: Proposal,
    private readonly step: Pick<Step, "log">,
  ) {}

  /** Gives a failure if somebody has closed the request. If a merge has not brought our files, `open` makes a new request. */
  async refresh(): Promise<Failure | undefined> {
    if (!this.request) return undefined;
    const { pullRequests } = this.client.api;
    const { state, url } = pullRequests.read(await this.client.call("GET", this.pathOf(this.request)));
    if (state === "merged") this.request = undefined;
    if (state !== "closed") return undefined;
    return new Failure({
      code: "pull-request-closed",
      cause: `${url} was closed without a merge`,
      remedy: "Undo the change of the arguments, or run `pulumi up` again, which opens a new pull request.",
    });
  }

  /** Gives the address of the open request, or nothing if it is left to a person to open one. */
  async open(title: string): Promise<string | undefined> {
    if (this.request ?? this.isForbidden) return this.request?.url;
    try {
      this.request = await this.openOrUpdate(title);
      this.step.log("info", `Waiting for the merge of ${this.request.url}`);
    } catch (error) {
      const problem = problemIn(error);
      if (problem.retryForSeconds) throw error;
      this.isForbidden = true;
      const { head, base } = this.proposal;
      this.step.log("warn", `Open the pull request from ${head} to ${base} yourself.\n${describe(problem)}`);
    }
    return this.request?.url;
  }

  private async openOrUpdate(title: string): Promise<PullRequest> {
    const { client, proposal } = this;
    const { head, base } = proposal;
    const api = client.api.pullRequests;
    const open = (await client.list(api.path, api.openBetween(proposal)))
      .map((reply) => api.read(reply))
      .find((request) => request.head === head && request.base === base && !request.isFromFork);
    const text = textOf(proposal, title, open);
    if (!open) return api.read(await client.call("POST", api.path, api.body({ head, base, ...text })));
    await client.call(api.updateMethod, this.pathOf(open), api.body(text));
    return open;
  }

  private pathOf({ number }: PullRequest): string {
    return `${this.client.api.pullRequests.path}/${number}`;
  }
}

/** What people and other clusters have written in an open request stays. */
function textOf({ folder, summary }: Proposal, title: string, open: PullRequestText | undefined): PullRequestText {
  const mark = marker(digest(folder));
  const [before = "", , after = ""] = (open?.body ?? "").split(mark);
  const room = Math.max(0, MAX_COMMENT_LENGTH - before.length - after.length);
  const own = [mark, codeBlock(summary.slice(0, room)), mark].join("\n\n");
  const isOurTitle = !open || open.title.endsWith(` manifests in ${folder}`);
  return {
    title: isOurTitle ? title : open.title,
    body: [before.trim(), own, after.trim()].filter(Boolean).join("\n\n"),
  };
}
