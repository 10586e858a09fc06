import { Arena, succeeded } from "./arena";
import { alternate } from "./samples";

/** The guard has no switch, so the program for comparison replaces the function that plans it. */
const WITHOUT_GUARD = `
  const dist = require("path").dirname(require.resolve("@pulumi-gitops/flux-bootstrap"));
  require(dist + "/guard/plan").planGuard = () => undefined;
`;

export interface GuardCost {
  readonly guarded: readonly number[];
  readonly unguarded: readonly number[];
  /** Whether the first bootstrap or an unchanged update has raised the guard. */
  readonly isRaisedInVain: boolean;
}

/** Times an update that changes `interval`, and so makes a commit, with the guard and without. */
export function guardCost(runs: number): Promise<GuardCost> {
  return Arena.use({}, async (arena) => {
    const update = async (): Promise<{ seconds: number; isGuarded: boolean }> => {
      const { seconds, output } = await succeeded(arena.bootstrap("pulumi"));
      return { seconds, isGuarded: output.includes("Raised the guard") };
    };
    await arena.registerKey();
    const [first, unchanged] = [await update(), await update()];

    let minutes = 1;
    const change = async (expectsGuard: boolean): Promise<number> => {
      await arena.setArguments({ interval: `${++minutes}m` }, expectsGuard ? "" : WITHOUT_GUARD);
      const { seconds, isGuarded } = await update();
      if (isGuarded !== expectsGuard) throw new Error(`The update ran ${isGuarded ? "with" : "without"} the guard`);
      return seconds;
    };
    const [guarded, unguarded] = await alternate(
      runs,
      () => change(true),
      () => change(false),
    );
    return { guarded, unguarded, isRaisedInVain: first.isGuarded || unchanged.isGuarded };
  });
}
