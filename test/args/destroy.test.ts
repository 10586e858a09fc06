import { configOf } from "../support/arguments";

const keep = (name: string) => [{ kind: "Namespace", name }];

test.each([undefined, false, true])("with drain %s, Flux's namespace stays if keep names it", (drain) => {
  expect(configOf({ namespace: "gitops", destroy: { drain, keep: keep("gitops") } }).destroy.keepNamespace).toBe(true);
});

test("drain: false switches off a drain whose settings stay in the program", () => {
  const { destroy } = configOf({ destroy: { drain: false, drainTimeout: "1h", keep: keep("shop") } });
  expect(destroy).toMatchObject({ drain: undefined, keepNamespace: false });
});
