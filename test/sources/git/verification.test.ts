import { publicKeyOf } from "../../../src/git/ssh/key";
import { configOf, COSIGN_KEY, OCI_URL, OTHER_KEY, problemsOf, SSH_KEY, SSH_URL } from "../../support/arguments";
import { newPgpKey } from "../../support/gpg";

const argsFor = (publicKeys: string[], git: object = {}, more: object = {}) => ({
  git: { url: SSH_URL, ...git },
  sync: { verify: { publicKeys } },
  ...more,
});
const spellings = (key: string) => [
  `\uFEFF${key}`,
  key.replaceAll("\n", "\r\n"),
  key.replace(/^/gm, "    "),
  key.replaceAll("\n", "\\n"),
  `\n\n${key.trim()}`,
];

test.each(["ed25519", "rsa2048", "nistp256"])("a PGP key of type %s must be among the trusted keys", async (type) => {
  const [ours, other] = [await newPgpKey(type), await newPgpKey()];
  const signing = { gpgKeyRing: ours.secretKey };
  const { verification } = configOf(argsFor([other.publicKey, ours.publicKey], { signing })).source;
  expect(Object.keys(verification!.keys)).toEqual(["key-1.asc", "key-2.asc"]);
  for (const key of spellings(ours.publicKey))
    expect(configOf(argsFor([other.publicKey, key], { signing })).source.verification).toEqual(verification);

  expect(problemsOf(argsFor([other.publicKey], { signing }))).toEqual([
    expect.stringMatching(/^git.signing: has a key/),
  ]);
  expect(problemsOf(argsFor([ours.publicKey]))).toEqual([expect.stringMatching(/^git.signing: is not set/)]);
  expect(problemsOf(argsFor([other.publicKey], { pushBranch: "flux" }))).toEqual([]);
  expect(problemsOf(argsFor([ours.secretKey]))).toEqual([expect.stringContaining("is a private key")]);
  const cutShort = ours.publicKey.split("\n").toSpliced(3, 1).join("\n");
  expect(problemsOf(argsFor([cutShort]))).toEqual([expect.stringContaining("is not one whole public key")]);
});

test("an SSH key must be among the trusted keys, and needs Flux 2.9", () => {
  const key = `${publicKeyOf({ privateKey: SSH_KEY })} me@example.com\n`;
  const version = "v2.9.0";
  for (const text of spellings(key))
    expect(problemsOf(argsFor([text], { signing: { sshKey: SSH_KEY } }, { version }))).toEqual([]);
  expect(problemsOf(argsFor([key], { signing: { sshKey: OTHER_KEY } }, { version })).join()).toContain(
    "has a key that",
  );
  expect(problemsOf(argsFor([key], { signing: { sshKey: SSH_KEY } })).join()).toContain("Flux v2.8.8 ignores");
});

test("a cosign key gives the same Secret however it was pasted", () => {
  for (const text of spellings(COSIGN_KEY)) {
    const { source } = configOf({ oci: { url: OCI_URL, verify: { publicKeys: [text] } } });
    expect(source.verification!.keys).toEqual({ "key-1.pub": COSIGN_KEY });
  }
});
