import type * as pulumi from "@pulumi/pulumi";
import { COMMAND_TYPE } from "../component/names";
import { stepMocks } from "../component/steps/mocked";
import { HOST_KEY, keyOutputs } from "./keys";
import { buildUnpatched } from "./kustomize";
import { registered, STEP_OUTPUTS } from "./steps";

type Outputs = Record<string, unknown>;

/**
 * Adds to your mocks all that `FluxBootstrap` needs, so that a stack can be tested with no network, Git or cluster:
 * `await pulumi.runtime.setMocks(withFluxMocks(yourMocks))`.
 *
 * The component validates its arguments and registers its children as it would for an empty cluster and repository. The
 * release is a small invented one, and patches reach `kustomization.yaml` but not the objects. Your mocks see every
 * resource, and every function call that is not private to the component; what they return takes precedence.
 */
export function withFluxMocks(mocks: Partial<pulumi.runtime.Mocks> = {}): pulumi.runtime.Mocks {
  stepMocks.outputOf = (step, config) => (STEP_OUTPUTS[step] ?? registered(step))?.(config);
  return {
    async newResource(args) {
      const inputs = args.inputs as Outputs;
      const { id, state } = (await mocks.newResource?.(args)) ?? { id: `${args.name}-id`, state: inputs };
      return { id, state: { ...resourceOutputs(args.type, args.name, inputs), ...state } };
    },
    async call(args) {
      const inputs = args.inputs as Outputs;
      return privateCall(args.token, inputs) ?? { ...githubCall(args.token, inputs), ...(await mocks.call?.(args)) };
    },
  };
}

function resourceOutputs(type: string, name: string, inputs: Outputs): Outputs | undefined {
  if (type === COMMAND_TYPE && JSON.stringify([inputs.stdin]).includes("globalThis.call"))
    return { stdout: "", stderr: "" };
  if (type === "tls:index/privateKey:PrivateKey" && /-((push|sync)-key|webhook-token)-\d/.test(name))
    return keyOutputs(name);
  return undefined;
}

function privateCall(token: string, inputs: Outputs): Outputs | undefined {
  if (token === "kubernetes:kustomize:directory") return buildUnpatched(String(inputs.directory));
  return undefined;
}

function githubCall(token: string, inputs: Outputs): Outputs | undefined {
  if (token === "github:index/getSshKeys:getSshKeys") return { keys: [HOST_KEY] };
  // With an empty login, the component accepts a repository of any owner.
  if (token === "github:index/getUser:getUser" && inputs.username === "") return { login: "" };
  return undefined;
}
