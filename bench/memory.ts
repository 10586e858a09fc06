import { readdir, readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";

/** Samples /proc for the largest resident size of the program in MB, with the git and ssh that it has started. */
export async function peakOfProgram(run: Promise<unknown>): Promise<number> {
  const read = (pid: string, file: string): Promise<string> => readFile(`/proc/${pid}/${file}`, "utf8").catch(() => "");
  const resident = async (pid: string): Promise<number> => {
    const children = (await read(pid, `task/${pid}/children`)).split(" ").filter(Boolean);
    const own = Number(/VmRSS:\s+(\d+)/.exec(await read(pid, "status"))?.[1] ?? 0) * 1024;
    return (await Promise.all(children.map(resident))).reduce((sum, bytes) => sum + bytes, own);
  };
  let peak = 0;
  const done = run.then(() => true);
  while (!(await Promise.race([done, sleep(20, false)]))) {
    for (const pid of (await readdir("/proc")).filter((name) => /^\d+$/.test(name))) {
      if ((await read(pid, "cmdline")).includes("@pulumi/pulumi/cmd/run")) peak = Math.max(peak, await resident(pid));
    }
  }
  return peak / 1e6;
}
