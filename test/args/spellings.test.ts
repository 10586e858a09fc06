import { Validation } from "../../src/args/fields";
import { githubArguments } from "../../src/forges/arguments";
import { execFileSync, spawnSync } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { normalizeCertificates } from "../../src/args/key-material";
import { normalizeBranch, normalizePath } from "../../src/args/paths";
import { normalizeGitUrl } from "../../src/args/urls";
import { normalizeVersion } from "../../src/flux/model/version";
import { checkKey, fingerprint, forOpenSsh, normalizePrivateKey, publicKeyOf } from "../../src/git/ssh/key";
import { knownHostsName, normalizeKnownHosts } from "../../src/git/ssh/known-hosts";
import { normalizeQuantities, normalizeQuantity } from "../../src/kube/quantity";
import { normalizeDuration } from "../../src/lib/duration";
import { InvalidValue } from "../../src/lib/invalid-value";
import { compareVersions } from "../../src/lib/version";
import {
  AGE_KEY,
  CERTIFICATE,
  configOf,
  GPG_KEY,
  HTTPS_URL,
  KNOWN_HOSTS,
  LOCKED_KEY,
  SSH_KEY,
  SSH_URL,
} from "../support/arguments";

describe("clone URLs", () => {
  test.each([
    ["git@github.com:acme/fleet.git", "ssh://git@github.com/acme/fleet.git"],
    ["org-123@github.com:acme/fleet.git", "ssh://org-123@github.com/acme/fleet.git"],
    ["ssh://git@example.com:acme/fleet.git", "ssh://git@example.com/acme/fleet.git"],
    ["git@gitlab.com:1234/sub/fleet.git", "ssh://git@gitlab.com/1234/sub/fleet.git"],
    ["git+ssh://git@Example.COM/fleet/\r\n", "ssh://git@example.com/fleet"],
    ["git@[::1]:/srv/fleet", "ssh://git@[::1]/srv/fleet"],
    ["git clone git@bitbucket.org:acme/fleet.git", "ssh://git@bitbucket.org/acme/fleet.git"],
    ["git clone https://me@bitbucket.org/acme/fleet.git", "https://bitbucket.org/acme/fleet.git"],
    ["git@ssh.dev.azure.com:v3/acme/My%20Project/fleet", "ssh://git@ssh.dev.azure.com/v3/acme/My%20Project/fleet"],
    ["acme@vs-ssh.visualstudio.com:v3/acme/ops/fleet", "ssh://acme@vs-ssh.visualstudio.com/v3/acme/ops/fleet"],
    ["https://acme@dev.azure.com/acme/ops/_git/fleet", "https://dev.azure.com/acme/ops/_git/fleet"],
    ...[
      "https://github.com/acme/fleet",
      "https://gitlab.com/tree/blob/fleet",
      "ssh://git@gitea.example.com:2222/acme/fleet.git",
      "http://gitea.example.com:3000/acme/fleet.git",
      "ssh://git@bitbucket.example.com:7999/~me/fleet.git",
      "https://bitbucket.example.com/scm/ops/fleet.git",
      "https://acme.visualstudio.com/DefaultCollection/ops/_git/fleet",
      "https://tfs.example.com/tfs/acme/tree/_git/fleet",
      "ssh://APKAEXAMPLE@git-codecommit.eu-west-1.amazonaws.com/v1/repos/fleet",
      "https://git-codecommit.eu-west-1.amazonaws.com/v1/repos/fleet",
    ].map((url) => [url, url]),
  ])("%j is %s", (pasted, url) => {
    expect([normalizeGitUrl(pasted), normalizeGitUrl(url)]).toEqual([url, url]);
  });

  test.each([
    ["https://me:hunter2@example.com/fleet", "credential"],
    ["ssh://git:hunter2@example.com/fleet", "credential"],
    ["https://ghp_hunter2@github.com/acme/fleet", "credential"],
    ["me:hunter2@example.com:acme/fleet", "not a clone URL|credential|SSH user"],
    ["https://github.com/acme/fleet/tree/main/clusters", "web page"],
    ["https://gitlab.com/acme/sub/fleet/-/tree/main", "web page"],
    ["https://codeberg.org/acme/fleet/src/branch/main", "web page"],
    ["https://bitbucket.org/acme/fleet/src/main/", "web page"],
    ["https://bitbucket.example.com/projects/OPS/repos/fleet/browse", "web page"],
    ["https://dev.azure.com/acme/ops/_git/fleet?path=/clusters", "web page"],
    ["codecommit::eu-west-1://fleet", "git-remote-codecommit"],
    ["gh repo clone acme/fleet", "gh command"],
    ["https://github.com/", "no repository"],
    ["ssh://-oProxyCommand=x/fleet", "not a clone URL"],
    ["-oProxyCommand@example.com:fleet", "SSH user"],
    ["file:///srv/fleet", "not a clone URL"],
    ["git://example.com/fleet", "not a clone URL"],
    ["C:\\fleet", "backslash"],
  ])("%s is refused: %s", (pasted, reason) => {
    expect(() => normalizeGitUrl(pasted)).toThrow(new RegExp(`^(?!.*hunter2).*(${reason})`));
  });

  test.each(["acme/fleet", "acme/fleet.git", "https://github.com/acme/fleet/", "git@github.com:acme/fleet.git"])(
    "%s names a GitHub repository",
    (text) => {
      expect(githubArguments({ repository: text }, "", new Validation(new Set()))).toEqual({
        repository: "acme/fleet",
      });
    },
  );

  test("known_hosts names a port only when it is not 22", () => {
    expect(["ssh://a/b", "ssh://a:22/b", "ssh://a:1234/b", "ssh://[::1]:2/b"].map(knownHostsName)).toEqual([
      "a",
      "a",
      "[a]:1234",
      "[::1]:2",
    ]);
  });
});

describe.each<[string, (text: string) => string, Record<string, string[]>, string[]]>([
  [
    "paths",
    normalizePath,
    { "a/b": ["./a/b", "a/b/", "/a//b", ".\\a\\b", " a/./b\n"], "": [".", "./", "/"] },
    ["..", "a/../b", "C:\\a", "~/a", "a/.GIT/b", "a\nb"],
  ],
  ["branches", normalizeBranch, { "a/b": ["refs/heads/a/b", "a/b\n"] }, ["", "-f", "HEAD", "@"]],
  [
    "durations",
    normalizeDuration,
    { "1m0s": ["1m", "60s", "60000ms "], "1h30m0s": ["1.5h", "90m"], "1.5s": ["1500ms"] },
    ["", "5", "1d", "-1m", "1 m", "999ms", "999999h"],
  ],
  [
    "versions",
    normalizeVersion,
    { "v2.8.8": ["2.8.8", "V2.8.8\r\n"], "v2.10.0-rc.1": ["2.10.0-rc.1"] },
    ["latest", "2.8", "2.8.x", "2.08.8", "2.7.1", "^2.8.8"],
  ],
])("%s", (_name, normalize, spellings, refused) => {
  test.each(Object.entries(spellings))("that mean %j", (meaning, texts) => {
    expect(new Set([meaning, ...texts].map((text) => normalize(text)))).toEqual(new Set([meaning]));
  });
  test.each(refused)("refuse %j", (text) => expect(() => normalize(text)).toThrow(InvalidValue));
});

test("a branch is valid exactly when git says so", () => {
  const part = fc.constantFrom(
    "a",
    "a",
    "b/",
    "ü",
    ".",
    "/",
    "-",
    "@",
    "{",
    ".lock",
    "$",
    ";",
    "#",
    "x y",
    "~",
    "^",
    ":",
    "?",
    "*",
    "[",
    "\\",
    "\x7f",
  );
  fc.assert(
    fc.property(fc.array(part, { minLength: 1, maxLength: 3 }), (parts) => {
      const name = parts.join("");
      const { status } = spawnSync("git", ["check-ref-format", `refs/heads/${name}`]);
      if (status === 0 && !/^-|^@$/.test(name)) expect(normalizeBranch(name)).toBe(name);
      else expect(() => normalizeBranch(name)).toThrow(InvalidValue);
    }),
    { seed: 3, numRuns: 150 },
  );
});

test("versions compare as numbers, without their suffixes", () => {
  expect(compareVersions("v2.10.0", "v2.9.9")).toBeGreaterThan(0);
  expect(compareVersions("v1.31.2+k3s1", "1.31.2-eks-7")).toBe(0);
  expect(compareVersions("v2.8.3", "v2.8.8", 2)).toBe(0);
});

test("quantities are spelled as the API server gives them back", () => {
  const spellings = {
    "1000m": "1",
    "0.5": "500m",
    "1.5Gi": "1536Mi",
    "1024Mi": "1Gi",
    "0.5Ki": "512",
    "2000": "2k",
    "1500M": "1500M",
    "0.0": "0",
    "0.1n": "1n",
    "10e2": "1e3",
    "1.5e3": "1500",
    "1e4": "10e3",
    "${cpu}": "${cpu}",
  };
  expect(Object.keys(spellings).map(normalizeQuantity)).toEqual(Object.values(spellings));
  const spec = { limits: { cpu: 0.5 }, emptyDir: { sizeLimit: "0.5Gi" }, value: "1000m" };
  expect(
    normalizeQuantities({ apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "a" }, spec }).spec,
  ).toEqual({
    limits: { cpu: "500m" },
    emptyDir: { sizeLimit: "512Mi" },
    value: "1000m",
  });
});

describe("keys", () => {
  const folder = mkdtempSync(join(tmpdir(), "keys-"));
  afterAll(() => rmSync(folder, { recursive: true }));
  const keygen = (...args: string[]) => execFileSync("ssh-keygen", args, { cwd: folder, encoding: "utf8" }).trim();

  test.each([
    ["ed25519", "256", "RFC4716", ""],
    ["ed25519", "256", "RFC4716", "open sesame"],
    ["ecdsa", "256", "PEM", "open sesame"],
    ["ecdsa", "384", "RFC4716", ""],
    ["ecdsa", "521", "PKCS8", "open sesame"],
    ["rsa", "1024", "PEM", ""],
    ["rsa", "1024", "PKCS8", ""],
  ])("ssh-keygen agrees on %s-%s as %s with passphrase %j", (type, bits, format, passphrase) => {
    const name = [type, bits, format, passphrase.length].join("-");
    // OpenSSH's own format goes by the name of RFC 4716 here.
    keygen("-q", "-t", type, "-b", bits, "-m", format, "-a", "1", "-N", passphrase, "-C", "", "-f", name);
    const privateKey = readFileSync(join(folder, name), "utf8");
    expect(normalizePrivateKey(privateKey)).toBe(privateKey);
    const key = checkKey({ privateKey, passphrase: passphrase || "needless" });
    expect(publicKeyOf(key)).toBe(readFileSync(join(folder, `${name}.pub`), "utf8").trim());
    expect(keygen("-l", "-f", `${name}.pub`)).toContain(` ${fingerprint(publicKeyOf(key))} `);
    expect(key.passphrase).toBe(passphrase && format !== "PKCS8" ? passphrase : undefined);
  });

  test("Ed25519 in PKCS#8 is converted for OpenSSH", () => {
    const key = {
      privateKey: generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" }).toString(),
    };
    writeFileSync(join(folder, "converted"), forOpenSsh(key).privateKey, { mode: 0o600 });
    expect(keygen("-y", "-f", "converted")).toBe(publicKeyOf(key));
  });

  const withoutLine = (text: string, index: number) => text.split("\n").toSpliced(index, 1).join("\n");
  const unusable = generateKeyPairSync("ec", { namedCurve: "secp224r1" })
    .privateKey.export({ type: "sec1", format: "pem" })
    .toString();
  const readKey = (privateKey: string) => checkKey({ privateKey });

  test.each<[string, (text: string) => unknown, string]>([
    ["is a public key", readKey, publicKeyOf({ privateKey: SSH_KEY })],
    ["is a PuTTY key", readKey, "PuTTY-User-Key-File-3: ssh-ed25519"],
    ["is in base64", readKey, btoa(SSH_KEY)],
    ["no whole private key", readKey, SSH_KEY.slice(0, 200)],
    ["is damaged", readKey, withoutLine(SSH_KEY, 4)],
    ["unsupported type", readKey, unusable],
    ["line 2 lacks the host's name", normalizeKnownHosts, `\n${KNOWN_HOSTS.replace(/^\S+ /, "")}`],
    ["line 1 is cut short", normalizeKnownHosts, KNOWN_HOSTS.slice(0, -8)],
    ["holds no host key", normalizeKnownHosts, "# example.com:22 SSH-2.0\n"],
    ["certificate 2 is damaged", normalizeCertificates, CERTIFICATE + withoutLine(CERTIFICATE, 3)],
    ["cut short", normalizeCertificates, CERTIFICATE + CERTIFICATE.slice(0, 200)],
  ])("a mistake is named: %s", (reason, read, text) => {
    expect(() => read(text)).toThrow(reason);
  });
});

describe("pasted files give the same config", () => {
  const kubeconfig = "apiVersion: v1\nclusters:\n- name: a\n  cluster:\n    server: https://a\n";
  const knownHosts = `${KNOWN_HOSTS}\n@cert-authority *.${KNOWN_HOSTS}\n`;
  const configFrom = (paste: (text: string) => string) =>
    configOf({
      kubeconfig: paste(kubeconfig),
      git: {
        url: SSH_URL,
        ssh: { privateKey: paste(SSH_KEY), knownHosts: paste(knownHosts) },
        signing: { gpgKeyRing: paste(GPG_KEY) },
      },
      sync: { url: HTTPS_URL, http: { caCertificate: paste(CERTIFICATE + CERTIFICATE) } },
      decryption: { ageKey: paste(AGE_KEY) },
    });

  const HABITS: Record<string, (text: string) => string> = {
    comments: (text) => `# From the vault: prod\n${text}# End\n`,
    "trailing spaces": (text) => text.replaceAll("\n", "  \n"),
    indentation: (text) => `\n${text.replace(/^(?!#)/gm, "    ")}`,
    "no final newline": (text) => text.trimEnd(),
    CRLF: (text) => text.replaceAll("\n", "\r\n"),
    "a BOM": (text) => `\uFEFF${text}`,
  };

  test("with any mix of pasting artefacts", () => {
    const clean = configFrom((text) => text);
    fc.assert(
      fc.property(fc.subarray(Object.keys(HABITS)), (habits) => {
        expect(configFrom((text) => habits.reduce((result, habit) => HABITS[habit](result), text))).toEqual(clean);
      }),
      { seed: 4 },
    );
  });

  test("as an object, as JSON or as YAML", () => {
    const object = { clusters: [{ cluster: { server: "https://a" }, name: "a" }], apiVersion: "v1" };
    const spellings = [object, JSON.stringify(object, null, "\t"), kubeconfig, `---\n${kubeconfig}---\n`];
    expect(new Set(spellings.map((kubeconfig) => configOf({ kubeconfig }).cluster.kubeconfig)).size).toBe(1);
  });

  test.each([" ", "\\n", "\\r\\n", "\r"])("with %j for a key's line breaks", (separator) => {
    for (const key of [SSH_KEY, LOCKED_KEY]) expect(normalizePrivateKey(key.replaceAll("\n", separator))).toBe(key);
  });
});
