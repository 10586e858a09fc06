import { AsyncResource } from "node:async_hooks";
import { existsSync, readFileSync, unwatchFile, watchFile, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { digest } from "../lib/digest";
import { type ProgressAddress, type ProgressLine, timeoutFile } from "../steps/runtime/protocol";
import { runFolderIn } from "./run-folder";
import { showInTerminal } from "./terminal";

function keyToAdd(statusLine: string): string | undefined {
  const [, key, rights] = /add (\S+ AAAA\S+) (as a deploy key[^;]*)/.exec(statusLine) ?? [];
  return key && `Add this key ${rights ?? ""}:\n${key}`;
}

/**
 * Shows what the commands report as their status lines. The command provider could do that from their stderr, but it
 * would repeat all those lines in front of an error.
 */
export class Progress {
  private readonly file: string;
  private path?: string;
  private shown = 0;
  private running = 0;

  constructor(
    private readonly component: pulumi.Resource,
    name: string,
    private readonly tmpdir: string,
  ) {
    this.file = `progress-${digest([pulumi.getProject(), pulumi.getStack(), name])}`;
  }

  /** Follows the command `resource` until `end` is called for it. */
  begin(resource: string, timeoutSeconds: number): ProgressAddress {
    if (!pulumi.runtime.isDryRun() && this.running++ === 0) {
      this.path = join(runFolderIn(this.tmpdir), this.file);
      // An inline program that failed in this process is still watching.
      unwatchFile(this.path);
      writeFileSync(this.path, "");
      writeFileSync(timeoutFile(this.path), String(timeoutSeconds));
      this.shown = 0;
      watchFile(this.path, { interval: 100, persistent: false }, AsyncResource.bind(this.show));
    }
    return { file: this.file, resource };
  }

  end(resource: string): void {
    this.show();
    showInTerminal(resource);
    if (this.path !== undefined && --this.running === 0) unwatchFile(this.path);
  }

  private readonly show = (): void => {
    if (this.path === undefined || !existsSync(this.path)) return;
    const lines = readFileSync(this.path, "utf8").split("\n").slice(0, -1);
    for (const line of lines.slice(this.shown)) {
      const [name, text] = JSON.parse(line) as ProgressLine;
      // The resource's own `urn` resolves only when its command has ended.
      const resource: Pick<pulumi.Resource, "urn"> = {
        urn: pulumi.createUrn(name, "command:local:Command", this.component),
      };
      showInTerminal(name, keyToAdd(text));
      void pulumi.log.info(text, resource as pulumi.Resource, undefined, true);
    }
    this.shown = lines.length;
  };
}
