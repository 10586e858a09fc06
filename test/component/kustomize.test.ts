import * as pulumi from "@pulumi/pulumi";
import { kustomizeIn } from "../../src/component/kustomize";

async function buildFailingWith(words: string) {
  await pulumi.runtime.setMocks({
    newResource: ({ name }) => ({ id: name, state: {} }),
    call: () => Promise.reject(Object.assign(new Error(words), { details: words })),
  });
  const provider = new (class extends pulumi.ProviderResource {})("kubernetes", "cluster");
  return kustomizeIn(provider)({ "flux/kustomization.yaml": "" }, "flux");
}

test("a build that fails gives kustomize's own words", async () => {
  expect(await buildFailingWith('kustomize failed for directory "flux": no matches for Id')).toEqual({
    error: "no matches for Id",
  });
});

test("a build that the engine cuts off is not blamed on the patches", async () => {
  await expect(buildFailingWith("grpc: the client connection is closing")).rejects.toThrow("[interrupted]");
});
