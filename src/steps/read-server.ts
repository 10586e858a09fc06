import { answersAt } from "../kube/server-answers";
import type { Step } from "./runtime/step";

/** Finds out whether an API server is still there. It sends no credentials. */
export const step: Step<{ server: string }, { answers: boolean }> = {
  type: "invoke",
  run: async ({ input }) => ({ answers: await answersAt(input) }),
};
