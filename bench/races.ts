import { setTimeout as sleep } from "node:timers/promises";
import { Arena, nodeToSettle, PATH, type Tool } from "./arena";
import { growRepository } from "./large-repository";

export interface Run {
  readonly seconds: number;
  readonly outcome: string;
  readonly ok: boolean;
}

/** A scenario in which both this package and the flux CLI are timed. */
export interface Race {
  readonly name: string;
  /** Set when the CLI takes minutes, mostly because it runs into a timeout. */
  readonly slow?: boolean;
  readonly files?: Record<string, string>;
  /** Runs just before the clock starts. */
  readonly prepare?: (arena: Arena, tool: Tool) => unknown;
  /** Seconds after the start at which the deploy key is registered. By default it is registered beforehand. */
  readonly keyDelay?: number;
  /** The error code that this package must report, in a scenario that cannot succeed. */
  readonly cause?: string;
  readonly target: string;
  /** `healthy` is our own median in the healthy race. */
  readonly met: (times: { ours: number; theirs: number; healthy: number }) => boolean;
}

const ofTheCli = (ratio: number): Pick<Race, "target" | "met"> => ({
  target: `at most ${ratio} of the CLI`,
  met: ({ ours, theirs }) => ours <= ratio * theirs,
});

const afterTheFault = (faultSeconds: number): Pick<Race, "target" | "met"> => ({
  target: `healthy + ${faultSeconds + 5} s`,
  met: ({ ours, healthy }) => ours <= healthy + faultSeconds + 5,
});

export const RACES: readonly Race[] = [
  { name: "healthy", ...ofTheCli(1) },
  { name: "late-key", keyDelay: 8, ...afterTheFault(8) },
  { name: "dropped-handshakes", prepare: ({ sandbox }) => sandbox.git.faults.resetConnections(3), ...afterTheFault(0) },
  {
    name: "push-race",
    prepare: ({ sandbox, repository }) => sandbox.git.faults.pushRace(repository, 1),
    ...afterTheFault(0),
  },
  {
    name: "deleted-controller",
    async prepare(arena, tool) {
      const { ok, output } = await arena.bootstrap(tool);
      if (!ok) throw new Error(output);
      await arena.sandbox.cluster.kubectl("delete", "deployment", "helm-controller", "--namespace=flux-system");
    },
    target: "at most 15 s",
    met: ({ ours }) => ours <= 15,
  },
  {
    name: "large-repository",
    slow: true,
    prepare: ({ repository }) => growRepository(repository),
    target: "at most 1.2 × healthy",
    met: ({ ours, healthy }) => ours <= 1.2 * healthy,
  },
  { name: "stuck-pod", slow: true, prepare: ({ sandbox }) => sandbox.cluster.faults.stuckPod(), ...ofTheCli(0.3) },
  {
    name: "missing-crd",
    slow: true,
    files: {
      [`${PATH}/apps/secret.yaml`]:
        "apiVersion: bitnami.com/v1alpha1\nkind: SealedSecret\nmetadata:\n  name: token\n  namespace: default\n",
    },
    cause: "missing-crd",
    ...ofTheCli(0.15),
  },
  {
    name: "stray-yaml",
    slow: true,
    files: { [`${PATH}/.yamllint.yaml`]: "extends: default\n" },
    cause: "stray-yaml",
    ...ofTheCli(0.15),
  },
  {
    name: "unpullable-image",
    slow: true,
    prepare: ({ sandbox }) => sandbox.cluster.faults.unpullableImage("source-controller"),
    cause: "image-pull",
    ...ofTheCli(0.15),
  },
];

export function runRace(race: Race, tool: Tool, timeline: boolean): Promise<Run> {
  return Arena.use({ files: race.files }, async (arena) => {
    const { repository, sandbox } = arena;
    if (race.keyDelay === undefined) await arena.registerKey();
    await race.prepare?.(arena, tool);
    await nodeToSettle(arena);
    const countCommits = async (): Promise<number> => Number(await repository.git(["rev-list", "--count", "main"]));
    const [commits, connections] = [await countCommits(), sandbox.git.connections()];

    const late = race.keyDelay === undefined ? undefined : sleep(race.keyDelay * 1000).then(() => arena.registerKey());
    const { ok, seconds, output } = await arena.bootstrap(tool, timeline);
    const cost = `commits: ${(await countCommits()) - commits}, connections: ${sandbox.git.connections() - connections}`;
    await late;
    const named = /^\s*(?:error: )?\[([a-z-]+)\] /m.exec(output)?.[1];
    const outcome = ok ? `succeeds (${cost})` : named ? `names ${named}` : "fails";
    return { seconds, outcome, ok: race.cause === undefined ? ok : named === race.cause };
  });
}
