import { api, configMap, operations, PATH, sharedRelease, World } from "../support/world";

const SETTINGS = `${configMap("root")}data:\n  domain: \${DOMAIN}\n  password: \${PASSWORD}\n`;

describe.each(["v2.7.5", "v2.9.4"])("Flux %s", (version) => {
  const manifests = sharedRelease(version);

  (manifests ? test : test.skip)("comes through the root's substitution unharmed", async () => {
    const other = new World();
    try {
      await other.start({ [`${PATH}/settings.yaml`]: SETTINGS });
      await other.set({ version, manifests, variables: { values: { DOMAIN: "a" }, secrets: { PASSWORD: "hunter2" } } });
      await other.up();
      const crd = await other.get(api.crd("kustomizations.kustomize.toolkit.fluxcd.io"));
      expect(JSON.stringify(crd.spec)).toContain("${var:=default}");
      expect(operations(await other.preview("--expect-no-changes"))).toEqual([]);
    } finally {
      await other.sandbox?.stop();
    }
  });
});
