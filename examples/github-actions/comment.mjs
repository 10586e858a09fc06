// Posts the report as a comment, or updates the comment that has the same first line. It needs TOKEN and NUMBER.
/* global fetch */
import { readFileSync } from "node:fs";

const { GITHUB_API_URL, GITHUB_REPOSITORY, TOKEN, NUMBER, AUTHOR = "github-actions[bot]" } = process.env;
const body = readFileSync(process.argv[2], "utf8");
const [marker] = body.split("\n");

async function call(method, path, json) {
  const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" };
  const url = `${GITHUB_API_URL}/repos/${GITHUB_REPOSITORY}/issues/${path}`;
  const response = await fetch(url, { method, headers, body: JSON.stringify(json) });
  if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`);
  return response.json();
}

async function findComment(page = 1) {
  const comments = await call("GET", `${NUMBER}/comments?per_page=100&page=${page}`);
  // Anybody can write the marker, and could then edit the report.
  const ours = comments.find((comment) => comment.user.login === AUTHOR && comment.body.startsWith(marker));
  return ours ?? (comments.length === 100 ? findComment(page + 1) : undefined);
}

const comment = await findComment();
await (comment ? call("PATCH", `comments/${comment.id}`, { body }) : call("POST", `${NUMBER}/comments`, { body }));
