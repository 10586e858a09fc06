import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { run } from "../../sandbox";
import { jsonListener } from "../../sandbox/host/http";
import { asMarkdown } from "../../src/preview-ref/report";

// The examples' scripts, against the documented shapes of the two APIs.
const FORGES = {
  "github-actions": {
    list: "/repos/acme/fleet/issues/12/comments",
    update: /^PATCH \/repos\/acme\/fleet\/issues\/comments\/(\d+)$/,
    by: (isOurs: boolean) => ({ user: { login: isOurs ? "github-actions[bot]" : "somebody" } }),
    env: (url: string) => ({ GITHUB_API_URL: url, GITHUB_REPOSITORY: "acme/fleet", NUMBER: "12", TOKEN: "token" }),
  },
  gitlab: {
    list: "/projects/7/merge_requests/12/notes",
    update: /^PUT \/projects\/7\/merge_requests\/12\/notes\/(\d+)$/,
    by: (isOurs: boolean) => ({ author: { id: isOurs ? 1 : 2 } }),
    env: (url: string) => ({
      CI_API_V4_URL: url,
      CI_MERGE_REQUEST_PROJECT_ID: "7",
      CI_MERGE_REQUEST_IID: "12",
      GITLAB_TOKEN: "token",
    }),
  },
};

test.each(Object.entries(FORGES))("%s keeps one comment for each cluster up to date", async (example, forge) => {
  const report = (name: string, subject: string) =>
    asMarkdown({ subject, effects: [], consent: [], problems: [] }, name, String);
  // Others have filled a page, and have copied the marker.
  const comments = Array.from({ length: 100 }, (_, id) => ({ id, body: report("prod", "forged"), ...forge.by(false) }));
  const listener = jsonListener(async ({ method, url = "" }, body: any) => {
    const { pathname, searchParams } = new URL(url, "http://localhost");
    const [call, page] = [`${method} ${pathname}`, Number(searchParams.get("page"))];
    if (call === "GET /user") return { status: 200, body: { id: 1 } };
    if (call === `GET ${forge.list}`) return { status: 200, body: comments.slice((page - 1) * 100, page * 100) };
    if (call === `POST ${forge.list}`) comments.push({ id: comments.length, body: body.body, ...forge.by(true) });
    else comments[Number(forge.update.exec(call)![1])].body = body.body;
    return { status: 200, body: {} };
  });
  const server = createServer(listener);
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const folder = mkdtempSync(join(tmpdir(), "comments-"));
  const env = forge.env(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  try {
    for (const [name, subject] of [
      ["prod-eu", "first"],
      ["prod", "first"],
      ["prod", "second"],
    ]) {
      writeFileSync(join(folder, "report.md"), report(name, subject));
      await run(process.execPath, [join(__dirname, "../../examples", example, "comment.mjs"), "report.md"], {
        cwd: folder,
        env,
      });
    }
  } finally {
    server.close();
    rmSync(folder, { recursive: true });
  }
  expect(comments.slice(99).map(({ body }) => body)).toEqual([
    report("prod", "forged"),
    report("prod-eu", "first"),
    report("prod", "second"),
  ]);
});
