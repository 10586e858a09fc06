import { gzipSync } from "node:zlib";
import { type Cluster, startCluster, waitFor } from "../../sandbox";
import { Dependents } from "../../src/drain/dependents";
import { HelmStorage } from "../../src/drain/helm-storage";
import { KubeClient } from "../../src/kube/client";
import { connect } from "../../src/kube/connection";
import { KINDS } from "../../src/kube/live";
import { idOf } from "../../src/kube/object";
import { CLAIM_SPEC, object, yamlOf } from "../support/cloud";

// What a drain reads, in states that the real controllers pass through too quickly for a test.

let sandbox: Cluster;
let cluster: KubeClient;

beforeAll(async () => {
  sandbox = await startCluster();
  cluster = new KubeClient(connect({ kubeconfig: sandbox.kubeconfig }), "test");
  await waitFor("the namespace", () => sandbox.get("/api/v1/namespaces/default"));
});
afterAll(() => {
  cluster.connection.close();
  return sandbox.stop();
});

describe("a release's objects", () => {
  function store(name: string, version: number, manifest: string) {
    const release = gzipSync(JSON.stringify({ namespace: "target", manifest })).toString("base64");
    const metadata = { labels: { owner: "helm", name, version: `${version}` } };
    return cluster.apply(object("v1", "Secret", `default/${name}.v${version}`, { metadata, stringData: { release } }));
  }
  async function idsOf(name: string, rest: object) {
    const release = object("helm.toolkit.fluxcd.io/v2", "HelmRelease", `default/${name}`, rest);
    const secrets = await cluster.list(KINDS.secret, { metadataOnly: true });
    return (await new HelmStorage(cluster).objectsOf(release, secrets))?.map(idOf);
  }
  const configMap = (id: string) => yamlOf(object("v1", "ConfigMap", id));

  test("are those of the latest revision, under the name that was installed", async () => {
    await store("old", 9, configMap("nine"));
    await store("old", 10, `${configMap("ten")}---\n# empty\n---\n${configMap("other/ten")}`);
    const renamed = { spec: { releaseName: "new" }, status: { history: [{ name: "old" }] } };
    expect(await idsOf("a", renamed)).toEqual(["ConfigMap/target/ten", "ConfigMap/other/ten"]);
  });

  test("are found during the first install, also under a shortened name", async () => {
    const name = "a".repeat(50);
    await store(`target-${"a".repeat(33)}-0a1ce393ef85`, 1, configMap("first"));
    expect(await idsOf(name, { spec: { targetNamespace: "target" } })).toEqual(["ConfigMap/target/first"]);
  });

  test("are none before any install, and unknown if the manifest cannot be read", async () => {
    await store("broken", 1, "password: [");
    expect([await idsOf("missing", {}), await idsOf("broken", {})]).toEqual([[], undefined]);
  });
});

test("a volume is in use unless its claim goes too", async () => {
  const claim = await cluster.apply(object("v1", "PersistentVolumeClaim", "default/data", { spec: CLAIM_SPEC }));
  const claimRef = { namespace: "default", name: "data", uid: claim.metadata.uid };
  const volume = object("v1", "PersistentVolume", "disk", { metadata: { uid: "disk" }, spec: { claimRef } });
  const inUse = async (...deleted: any[]) => [...(await new Dependents(cluster).inUse([volume], deleted))];
  expect(await inUse(volume)).toEqual([["PersistentVolume/disk", "PersistentVolumeClaim/default/data needs it"]]);
  expect(await inUse(volume, claim)).toEqual([]);
});
