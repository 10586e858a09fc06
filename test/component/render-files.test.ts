import { renderFiles } from "../../src";
import { TINY_RELEASE } from "../support/releases";
import { ARGS, bootstrap } from "./harness";

const FOLDER = "clusters/prod/flux-system";
const args = { ...ARGS, context: undefined };

test("renders the three files with no engine, cluster or credentials", () => {
  const files = renderFiles(args, TINY_RELEASE);
  expect(Object.keys(files)).toEqual(
    ["gotk-components.yaml", "gotk-sync.yaml", "kustomization.yaml"].map((name) => `${FOLDER}/${name}`),
  );
  expect(files[`${FOLDER}/gotk-components.yaml`]).toContain("image: ghcr.io/fluxcd/source-controller:v1.0.0");
  expect(files[`${FOLDER}/gotk-sync.yaml`]).toContain("url: ssh://git@github.com/acme/fleet");
});

test("gives what the component commits", async () => {
  const more = { branch: "live", nodeSelector: { pool: "system" }, rootResources: ["apps"] };
  const files = renderFiles({ ...args, ...more }, TINY_RELEASE);
  const shown = (await bootstrap(more)).resources.filter(({ inputs }) => inputs.lines);
  expect(shown).toHaveLength(3);
  for (const { inputs } of shown) expect(files[inputs.path]).toBe(`${inputs.lines.join("\n")}\n`);
});

test("takes the version from an export, and refuses another", () => {
  const exported = { "flux.yaml": renderFiles(args, TINY_RELEASE)[`${FOLDER}/gotk-components.yaml`]! };
  expect(renderFiles({ ...args, version: undefined }, exported)).toEqual(renderFiles(args, exported));
  expect(() => renderFiles({ ...args, version: "v2.8.3" }, exported)).toThrow("must be the release's own, v2.8.8");
});

test("reports every bad argument at once", () => {
  expect(() => renderFiles({ ...args, interval: "5", logLevel: "loud" }, TINY_RELEASE)).toThrow(
    "renderFiles has 2 invalid arguments",
  );
});

test("a forge whose API has the clone URL is refused", () => {
  const args = { path: "a", version: "v2.8.8", gitlab: { repository: "acme/fleet" } };
  expect(() => renderFiles(args, {})).toThrow(/gitlab: gets the clone URL from the forge.*set git\.url/);
});
