import { SKIP_CHECKPOINTS } from "../sandbox";
import { Arena, PATH, succeeded } from "./arena";
import { withNetwork, withoutNetwork } from "./day-zero";
import { drainKustomizations } from "./drain";
import { pushAtOnce } from "./fleet";
import { forgeCost } from "./forge";
import { type GateRequests, syncGateRequests } from "./gate-requests";
import { guardCost } from "./guard";
import { bootstrapInstances, type Instances } from "./instances";
import { growRepository } from "./large-repository";
import { peakOfProgram } from "./memory";
import { type BranchChange, changeBranch, previewRequest } from "./prune-proof";
import { alternate, median, summarise } from "./samples";

/** A measurement of this package alone, with no comparison to the flux CLI. */
export interface Cost {
  readonly name: string;
  readonly slow?: boolean;
  readonly target?: string;
  readonly measure: (runs: number) => Promise<{ result: string; met?: boolean }>;
}

function bootstrapped<T>(work: (arena: Arena) => Promise<T>): Promise<T> {
  return Arena.use({}, async (arena) => {
    await arena.registerKey();
    await succeeded(arena.bootstrap("pulumi"));
    return work(arena);
  });
}

export const COSTS: readonly Cost[] = [
  {
    name: "unchanged-preview",
    target: "at most 1.6 × an empty program",
    measure: (runs) =>
      bootstrapped(async ({ sandbox, stack }) => {
        const empty = await sandbox.program('require("@pulumi/pulumi");');
        await succeeded(empty.up());
        const times = await alternate(
          runs,
          async () => (await succeeded(stack.preview("--expect-no-changes"))).seconds,
          async () => (await succeeded(empty.preview("--expect-no-changes"))).seconds,
        );
        const [ours, floor] = [median(times[0]), median(times[1])];
        return {
          result: `${summarise(times[0])} against ${summarise(times[1])}: ${(ours / floor).toFixed(2)}`,
          met: ours <= 1.6 * floor,
        };
      }),
  },
  {
    name: "day-zero",
    target: "at most 10 s more than a healthy bootstrap, beyond the network plugin's own time",
    async measure(runs) {
      const [dayZero, healthy] = await alternate(runs, withoutNetwork, withNetwork);
      const [totals, usual] = [dayZero.map(({ seconds }) => seconds), healthy.map(({ seconds }) => seconds)];
      const added = median(dayZero.map(({ seconds, plugin }) => seconds - plugin)) - median(usual);
      const plugin = summarise(dayZero.map((run) => run.plugin));
      return {
        result: `${summarise(totals)}, of which the plugin ${plugin}, against ${summarise(usual)}: ${added.toFixed(1)} s more`,
        met: added <= 10,
      };
    },
  },
  {
    name: "guard",
    target: "at most 3 s on a changing update; not raised on a first bootstrap or an unchanged update",
    async measure(runs) {
      const { guarded, unguarded, isRaisedInVain } = await guardCost(runs);
      const added = median(guarded) - median(unguarded);
      return {
        result: `${summarise(guarded)} against ${summarise(unguarded)}: ${added.toFixed(1)} s more`,
        met: added <= 3 && !isRaisedInVain,
      };
    },
  },
  {
    name: "forge",
    target: "at most 2 s on a first bootstrap",
    async measure(runs) {
      const [withForge, withKey] = await forgeCost(runs);
      const added = median(withForge) - median(withKey);
      return {
        result: `${summarise(withForge)} against ${summarise(withKey)}: ${added.toFixed(1)} s more`,
        met: added <= 2,
      };
    },
  },
  {
    name: "state-size",
    target: "at most 0.5 MB",
    measure: () =>
      bootstrapped(async ({ stack }) => {
        const megabytes = Buffer.byteLength(await stack.export()) / 1e6;
        return { result: `${megabytes.toFixed(2)} MB`, met: megabytes <= 0.5 };
      }),
  },
  {
    name: "memory",
    target: "at most 150 MB more than an empty program",
    measure: () =>
      Arena.use({}, async (arena) => {
        await Promise.all([arena.registerKey(), growRepository(arena.repository)]);
        const empty = await arena.sandbox.program('require("@pulumi/pulumi");');
        const floor = await peakOfProgram(succeeded(empty.up()));
        const ours = await peakOfProgram(succeeded(arena.bootstrap("pulumi")));
        return {
          result: `${ours.toFixed(0)} MB against ${floor.toFixed(0)} MB (large repository)`,
          met: floor > 0 && ours - floor <= 150,
        };
      }),
  },
  {
    name: "large-repository-sparse",
    slow: true,
    async measure(runs) {
      const times: number[] = [];
      for (let run = 0; run < runs; run++) {
        await Arena.use({ extraArgs: { sync: { sparseCheckout: [PATH] } } }, async (arena) => {
          await Promise.all([arena.registerKey(), growRepository(arena.repository)]);
          times.push((await succeeded(arena.bootstrap("pulumi"))).seconds);
        });
      }
      return { result: summarise(times) };
    },
  },
  {
    name: "branch-change",
    slow: true,
    target: "at most 3 × the unchanged preview; 3 × the Kustomizations cost at most 3 × the time and memory",
    async measure(runs) {
      const [small, large] = [await changeBranch(100, runs), await changeBranch(300, runs)];
      const figures = ({ previews, unchangedPreviews, update, megabytes }: BranchChange): string =>
        `preview ${summarise(previews)} against ${summarise(unchangedPreviews)}, ` +
        `update ${update.toFixed(1)} s, ${megabytes.toFixed(0)} MB`;
      const isLinear = median(large.previews) <= 3 * median(small.previews) && large.megabytes <= 3 * small.megabytes;
      return {
        result: `100: ${figures(small)}; 300: ${figures(large)}`,
        met: isLinear && median(large.previews) <= 3 * median(large.unchangedPreviews),
      };
    },
  },
  {
    name: "preview-ref",
    slow: true,
    target: "at most 2 × the unchanged preview, with 300 Kustomizations",
    async measure(runs) {
      const [request, unchanged] = await previewRequest(300, runs);
      const ratio = median(request) / median(unchanged);
      return {
        result: `${summarise(request)} against ${summarise(unchanged)}: ${ratio.toFixed(2)} ×`,
        met: ratio <= 2,
      };
    },
  },
  {
    name: "gate-requests",
    slow: true,
    target: "the sync gate's requests in a second do not grow with the Kustomizations",
    async measure() {
      const [few, many] = [await syncGateRequests(10), await syncGateRequests(300)];
      const figures = ({ requests, seconds }: GateRequests): string => `${requests} in ${seconds.toFixed(0)} s`;
      const rate = ({ requests, seconds }: GateRequests): number => requests / seconds;
      return { result: `10: ${figures(few)}; 300: ${figures(many)}`, met: rate(many) <= rate(few) };
    },
  },
  tenInstances("ten-instances", {}),
  // The difference from the row above is what Pulumi spends on writing the state.
  tenInstances("ten-instances-no-checkpoints", SKIP_CHECKPOINTS),
  {
    name: "drain",
    slow: true,
    target: "100 Kustomizations take at most 5 × as long as one",
    async measure(runs) {
      const [one, hundred] = await alternate(
        runs,
        () => drainKustomizations(1),
        () => drainKustomizations(100),
      );
      const compare = (part: "drain" | "destroy"): { text: string; ratio: number } => {
        const [few = [], many = []] = [one, hundred].map((results) => results.map((result) => result[part]));
        const ratio = median(many) / median(few);
        return { text: `${part}: ${summarise(few)} and ${summarise(many)}: ${ratio.toFixed(1)}`, ratio };
      };
      const [drain, destroy] = [compare("drain"), compare("destroy")];
      return { result: `${drain.text}; ${destroy.text}`, met: drain.ratio <= 5 };
    },
  },
  fleetPush("fleet-push"),
];

function tenInstances(name: string, env: Record<string, string>): Cost {
  return {
    name,
    slow: true,
    target: "at most 12 × the time and 10 × the state of one",
    async measure() {
      const [one, ten] = [await bootstrapInstances(1, env), await bootstrapInstances(10, env)];
      const figures = ({ seconds, megabytes }: Instances): string =>
        `${seconds.toFixed(1)} s, ${megabytes.toFixed(2)} MB`;
      const met = ten.seconds <= 12 * one.seconds && ten.megabytes <= 10 * one.megabytes;
      return { result: `1: ${figures(one)}; 10: ${figures(ten)}`, met };
    },
  };
}

function fleetPush(name: string): Cost {
  return {
    name,
    target: "all succeed; 20 take at most 10 × as long as 2",
    async measure(runs) {
      const times = await alternate(
        runs,
        () => pushAtOnce(2),
        () => pushAtOnce(20),
      );
      const [two, twenty] = [median(times[0]), median(times[1])];
      return {
        result: `2 in ${summarise(times[0])}, 20 in ${summarise(times[1])}: ${(twenty / two).toFixed(1)}`,
        met: twenty <= 10 * two,
      };
    },
  };
}
