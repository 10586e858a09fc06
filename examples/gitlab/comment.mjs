// Posts the report as a note, or updates the note that has the same first line. The job's own token may not post.
/* global fetch */
import { readFileSync } from "node:fs";

const { CI_API_V4_URL, CI_MERGE_REQUEST_PROJECT_ID, CI_MERGE_REQUEST_IID, GITLAB_TOKEN } = process.env;
const notes = `projects/${CI_MERGE_REQUEST_PROJECT_ID}/merge_requests/${CI_MERGE_REQUEST_IID}/notes`;
const body = readFileSync(process.argv[2], "utf8");
const [marker] = body.split("\n");

async function call(method, path, json) {
  const headers = { authorization: `Bearer ${GITLAB_TOKEN}`, "content-type": "application/json" };
  const response = await fetch(`${CI_API_V4_URL}/${path}`, { method, headers, body: JSON.stringify(json) });
  if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`);
  return response.json();
}

async function findNote(author, page = 1) {
  const found = await call("GET", `${notes}?per_page=100&page=${page}`);
  // Anybody can write the marker, and could then edit the report.
  const ours = found.find((note) => note.author.id === author.id && note.body.startsWith(marker));
  return ours ?? (found.length === 100 ? findNote(author, page + 1) : undefined);
}

const note = await findNote(await call("GET", "user"));
await (note ? call("PUT", `${notes}/${note.id}`, { body }) : call("POST", notes, { body }));
