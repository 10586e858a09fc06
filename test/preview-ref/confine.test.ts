import { confined } from "../../src/preview-ref/confine";
import { configMap, kustomize } from "../prune/fleet";

const json = (value: object) => JSON.stringify(value);
const URL = "http://127.0.0.1:1/a.yaml";
const LOCAL = { "config.kubernetes.io/local-config": "true" };
const plugin = (fields: object, kind = "PatchTransformer") =>
  json({ apiVersion: "builtin", kind, metadata: { name: "a" }, ...fields });

test.each<[string, object, Record<string, string>?]>([
  ["a URL", { resources: [URL] }],
  ["a URL that spans lines", { resources: [`${URL}#\n`] }],
  ["another spelling of the key", { REſOURCES: [URL] }],
  ["a repository over SSH", { components: ["git@127.0.0.1:a/b"] }],
  ["a repository on this machine", { bases: ["file:///etc"] }],
  ["a repository without a scheme", { resources: ["GitHub.com/a/b"] }],
  ["a folder above the repository", { resources: ["../../x"] }],
  ["a URL in a base", { resources: ["../base"] }, { "base/Kustomization": json({ crds: [URL] }) }],
  ["a generator's file", { configMapGenerator: [{ name: "a", files: [`key=${URL}`] }] }],
  ["a schema", { openapi: { path: URL } }],
  ["a patch", { patchesStrategicMerge: [`${URL}#\n`] }],
  ["an inline plugin's file", { transformers: [`${plugin({ PATH: URL })}\n`] }],
  ["a plugin's file", { transformers: ["p.yaml"] }, { "app/p.yaml": plugin({ pathſ: [URL] }) }],
  ["a plugin in a list", { generators: ["p.yaml"] }, { "app/p.yaml": plugin({ items: [] }, "PluginList") }],
  ["a chart", { helmCharts: [{ name: "a" }] }],
  ["a chart through its plugin", { generators: [plugin({}, "HelmChartInflationGenerator")] }],
  ["a function", { validators: [json({ apiVersion: "a/v1", kind: "A", metadata: { name: "a" } })] }],
])("kustomize never gets to see %s", async (_, kustomization, others = {}) => {
  const inner = jest.fn();
  const { error } = await confined(inner)({ "app/kustomization.yaml": json(kustomization), ...others }, "app");
  expect(error).toMatch(
    /^\S+ (names something outside the repository|uses Helm|configures a plugin that Flux does not)/,
  );
  expect(inner).not.toHaveBeenCalled();
});

test("nor a URL in a plugin that a folder builds, and marks as local", async () => {
  const folders: string[] = [];
  const files = {
    "app/kustomization.yaml": json({ transformers: ["../plugins"] }),
    "plugins/kustomization.yaml": json({ resources: ["a.yaml"] }),
    "plugins/a.yaml": plugin({ path: URL.toUpperCase(), metadata: { name: "a", annotations: LOCAL } }),
  };
  const { error } = await confined((all, folder) => (folders.push(folder), kustomize(all, folder)))(files, "app");
  expect(error).toContain("names something outside the repository");
  expect(folders).not.toContain("app");
});

test("an ordinary build gives what it gives unconfined", async () => {
  const labeller = (name: string) =>
    plugin(
      {
        labels: { [name]: "yes" },
        fieldSpecs: [{ path: "metadata/labels", create: true }],
        metadata: { name, annotations: LOCAL },
      },
      "LabelTransformer",
    );
  const files = {
    "app/kustomization.yaml": json({
      resources: ["../base"],
      transformers: ["file.yaml", "../plugins", `${labeller("inline")}\n`],
      commonAnnotations: { home: "https://example.com" },
      configMapGenerator: [{ name: "urls", literals: ["a=https://example.com"] }],
      patches: [
        { target: { name: "a" }, patch: json([{ op: "add", path: "/data/url", value: "https://example.com" }]) },
      ],
    }),
    "app/file.yaml": labeller("file"),
    "plugins/kustomization.yaml": "resources: [a.yaml]\n",
    "plugins/a.yaml": labeller("folder"),
    "base/kustomization.yml": "resources:\n  - system:a.yaml\n",
    "base/system:a.yaml": json(configMap("a", { b: "c" })),
  };
  const expected = await kustomize(files, "app");
  expect(expected.objects?.[0].metadata.labels).toEqual({ file: "yes", folder: "yes", inline: "yes" });
  expect(await confined(kustomize)(files, "app")).toEqual(expected);
});
