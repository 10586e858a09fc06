import * as pulumi from "@pulumi/pulumi";
import { OTHER_KEY, SSH_URL } from "../support/arguments";
import { run, valueOf } from "./harness";

// What the sandbox cannot serve. test/extended/examples.test.ts runs the rest on the real engine.

jest.mock("@pulumi-gitops/flux-bootstrap", () => jest.requireActual("../../src"), { virtual: true });

function example(name: string, config: Record<string, string> = {}) {
  return run(async () => {
    for (const [key, value] of Object.entries(config)) pulumi.runtime.setConfig(`project:${key}`, value);
    return valueOf(pulumi.output({ ...jest.requireActual<object>(`../../examples/${name}`) }));
  });
}

test("github grants the team", async () => {
  const result = await run(
    async () => {
      pulumi.runtime.setAllConfig({ "project:context": "prod", "project:team": "platform" });
      return valueOf(jest.requireActual("../../examples/github").revision);
    },
    { mocks: { newResource: ({ name, inputs }) => ({ id: name, state: { fullName: "acme/fleet", ...inputs } }) } },
  );
  expect(result.get("TeamRepository platform").inputs).toEqual({
    teamId: "platform",
    repository: "fleet",
    permission: "maintain",
  });
});

test("fleet takes its clusters in order", async () => {
  const result = await example("fleet", { contexts: '["staging", "prod"]', repository: "acme/fleet" });
  expect(result.before("FluxBootstrap prod")).toContain("Command staging-sync-gate");
});

test("github-actions has valid arguments", async () => {
  expect((await example("github-actions")).result).toEqual({ revision: expect.stringMatching(/^main@sha1:/) });
});

test("talos has valid arguments", async () => {
  const { result } = await example("talos", { context: "prod", url: SSH_URL, privateKey: OTHER_KEY });
  expect(result).toEqual({ revision: expect.stringMatching(/^main@sha1:/) });
});
