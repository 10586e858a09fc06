import type { Deletion } from "../../src/flux/model/deletion";
import { decidePruning, type GuardState } from "../../src/prune/consent";
import type { PruneFinding } from "../../src/prune/proof";
import { desiredOf } from "../plan/fixtures";

const ref = (id: string) => {
  const [kind, ...rest] = id.split("/");
  return { apiVersion: "v1", kind: kind!, name: rest.at(-1)!, namespace: rest.at(-2) };
};
const going = (id: string, ...dependents: Deletion[]): Deletion => ({ ref: ref(id), dependents });

const [ROOT, APPS, TEAM] = ["flux-system", "apps", "team"].map((name) => `Kustomization/flux-system/${name}`) as [
  string,
  string,
  string,
];
const [WEB, SHOP, CRD, THING] = [
  "Deployment/shop/web",
  "Namespace/shop",
  "CustomResourceDefinition/things",
  "Thing/default/one",
];

function decide(findings: Partial<PruneFinding>[], args: object = {}, guard: GuardState = { isAvailable: false }) {
  const complete = findings.map((finding) => ({ kustomization: ref(APPS), deletions: [], causes: [], ...finding }));
  return decidePruning(
    desiredOf(args),
    { hasChanges: true, findings: complete, parents: { [APPS]: ROOT, [ROOT]: ROOT }, moved: [] },
    guard,
  );
}

const DOUBT = { reason: "why", mustApply: [APPS] };
const UNBOUNDED = { ...DOUBT, isUnbounded: true };

const suggested = ({ remedy }: { remedy: string }) => JSON.parse(/allowPrune: (\[.*\])/.exec(remedy)![1]!);

test("a refusal lists the objects, their holder, what goes with them and the cause", () => {
  const { refusals } = decide([
    { deletions: [going(TEAM, going(SHOP, going(WEB))), going("ConfigMap/default/a")], causes: ["a.yaml differs"] },
  ]);
  expect(refusals).toEqual([
    {
      code: "prune",
      cause: `this change would make ${APPS} prune 2 objects`,
      evidence: [
        `${TEAM}, and with it:`,
        `  ${SHOP}, and with it:`,
        `    ${WEB}`,
        "ConfigMap/default/a",
        "Cause: a.yaml differs",
      ],
      remedy: expect.stringContaining(`allowPrune: ["${TEAM}", "ConfigMap/default/a"]`),
    },
  ]);
});

test.each<[string, Partial<PruneFinding>, string[], string[] | undefined]>([
  ["the object", { deletions: [going(WEB)] }, [WEB], undefined],
  ["its namespace", { deletions: [going(WEB)] }, [SHOP], undefined],
  ["its Kustomization", { deletions: [going(WEB)] }, [APPS], undefined],
  ["a Kustomization further up", { deletions: [going(WEB)] }, [ROOT], undefined],
  ["a removed child", { deletions: [going(TEAM, going(CRD, going(THING)))] }, [TEAM], undefined],
  ["one of two objects", { deletions: [going(WEB), going(THING)] }, [WEB], [THING]],
  ["only the contents of a namespace", { deletions: [going(SHOP, going(WEB))] }, [WEB], [SHOP]],
  ["a CRD without its objects", { deletions: [going(CRD, going(THING))] }, [CRD], [THING]],
  ["what an unchecked build lacks", { deletions: [going(WEB)], doubt: DOUBT }, [WEB], undefined],
  ["the inventory of a build that may do anything", { deletions: [going(WEB)], doubt: UNBOUNDED }, [WEB], [APPS]],
  ["the Kustomization of such a build", { doubt: UNBOUNDED }, [APPS], undefined],
])("allowPrune names %s", (_, finding, allowPrune, stillNeeded) => {
  const { refusals, messages } = decide([finding], { allowPrune });
  expect(refusals.map(suggested)).toEqual(stillNeeded ? [stillNeeded] : []);
  expect(messages.map(({ level }) => level)).toEqual(stillNeeded ? [] : ["info"]);
});

test("an entry that matches nothing is a warning", () => {
  expect(decide([], { allowPrune: [WEB] }).messages).toEqual([
    { level: "warn", text: expect.stringContaining(`${WEB}, which matches nothing`) },
  ]);
});

describe("with the guard", () => {
  const isAvailable = true;

  test("a deletion is still refused", () => {
    expect(decide([{ deletions: [going(WEB)] }], {}, { isAvailable }).refusals.map(suggested)).toEqual([[WEB]]);
  });

  test("a doubt goes ahead, and the Kustomization has to apply the change", () => {
    expect(decide([{ doubt: UNBOUNDED }], {}, { isAvailable })).toMatchObject({
      refusals: [],
      refusalsWithoutGuard: [{ code: "prune" }],
      mustApply: [APPS],
      messages: [{ level: "info", text: expect.stringMatching(/under the guard[^]*apps: why/) }],
    });
  });

  test("a doubt about another cluster is refused", () => {
    const doubt = { ...UNBOUNDED, beyondGuard: "it applies to another cluster" };
    expect(decide([{ doubt }], {}, { isAvailable }).refusals).toMatchObject([
      { evidence: ["The guard cannot cover this, because it applies to another cluster."] },
    ]);
  });

  test("going back may remove what the failed update has created, and nothing older", () => {
    const deletions = [
      { ...going(WEB), createdAt: "2030-01-01T00:00:00Z" },
      { ...going(THING), createdAt: "2030-01-01T00:00:01Z" },
    ];
    const guard = { isAvailable, stands: true, since: "2030-01-01T00:00:00Z" };
    expect(decide([{ deletions }], {}, guard).refusals.map(suggested)).toEqual([[WEB]]);
  });
});

test("without the guard, a change that has states between is refused", () => {
  expect(decide([{ doubt: { ...UNBOUNDED, isTransient: true } }]).refusals.map(suggested)).toEqual([[APPS]]);
});

test("the objects of a controller that the arguments drop need no entry", () => {
  const ofFlux = (id: string) => ({ ...going(id), fluxInstance: "flux-system" });
  const deletions = [
    ofFlux("Deployment/flux-system/helm-controller"),
    ofFlux("Deployment/flux-system/source-controller"),
  ];
  expect(decide([{ kustomization: ref(ROOT), deletions }]).refusals.map(suggested)).toEqual([
    ["Deployment/flux-system/source-controller"],
  ]);
});

test("a child that goes whole is not listed a second time", () => {
  const findings = [{ kustomization: ref(ROOT), deletions: [going(APPS, going(WEB))] }, { deletions: [going(WEB)] }];
  expect(decide(findings).refusals.map(suggested)).toEqual([[APPS]]);
});

test("consent to a Kustomization lets it prune unchecked, unless the consent is for deleting it", () => {
  const [doubt, deletion] = [{ doubt: UNBOUNDED }, { kustomization: ref(ROOT), deletions: [going(APPS)] }];
  expect(decide([doubt], { allowPrune: [APPS] }).mayPrune).toEqual([APPS]);
  expect(decide([doubt, deletion], { allowPrune: [APPS] }).mayPrune).toEqual([ROOT]);
});
