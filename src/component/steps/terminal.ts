import { spawnSync } from "node:child_process";
import { closeSync, openSync, writeSync } from "node:fs";

// Pulumi's interactive display cuts each message off at the edge of its table, and shows it whole only when the run has
// ended. What a person must copy while the run waits is therefore written to the terminal, below that table.

const REDRAW_MS = 500;
const CLEAR_BELOW = "\r\n\x1b[J";
const cursorUp = (rows: number): string => `\x1b[${rows}A`;

const shown = new Map<string, string>();
let timer: NodeJS.Timeout | undefined;

/** Shows `text` until this is called for `id` without one. It does nothing outside the interactive display. */
export function showInTerminal(id: string, text?: string): void {
  if (shown.get(id) === text) return;
  if (text === undefined) shown.delete(id);
  else shown.set(id, text);
  clearInterval(timer);
  // The table overwrites the text when it grows.
  if (draw() && shown.size > 0) timer = setInterval(draw, REDRAW_MS).unref();
}

function draw(): boolean {
  let terminal: number;
  try {
    terminal = openSync("/dev/tty", "r+");
  } catch {
    return false;
  }
  // The interactive display reads keys, so it has turned line editing off.
  const { output } = spawnSync("stty", ["-a"], { stdio: [terminal, "pipe", "ignore"], encoding: "utf8" });
  const settings = String(output);
  const columns = Number(/columns (\d+)|(\d+) columns/.exec(settings)?.slice(1).join(""));
  const isInteractive = settings.includes("-icanon") && columns > 0;
  const lines = [...shown.values()].flatMap((text) => text.split("\n"));
  const rows = lines.reduce((sum, line) => sum + Math.max(1, Math.ceil(line.length / columns)), 1);
  if (isInteractive) writeSync(terminal, CLEAR_BELOW + lines.map((line) => `\r\n${line}`).join("") + cursorUp(rows));
  closeSync(terminal);
  return isInteractive;
}

/** What to show for a status line that asks for a deploy key or a merge. */
export function textToCopy(status: string): string | undefined {
  const [, request] = /: merge (https?:\S+)/.exec(status) ?? [];
  if (request) return `Merge this pull request:\n${request}`;
  const [, key, rights] = /add (\S+ AAAA\S+) (as a deploy key[^;]*)/.exec(status) ?? [];
  return key && `Add this key ${rights ?? ""}:\n${key}`;
}
