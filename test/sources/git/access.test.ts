import { CREDENTIAL_KEYS } from "../../../src/flux/model/secret-keys";
import { gitSecretData, renderSecrets } from "../../../src/flux/render/secrets";
import type { Remote } from "../../../src/git/remote";
import { publicKeyOf } from "../../../src/git/ssh/key";
import { UNKNOWN } from "../../../src/lib/unknown";
import {
  AGE_KEY,
  APP,
  APP_KEY,
  CERTIFICATE,
  configOf,
  HTTPS_URL,
  KNOWN_HOSTS,
  LOCKED_KEY,
  OTHER_KEY,
  problemsOf,
  SSH_KEY,
  SSH_URL,
} from "../../support/arguments";

const github = { repository: "acme/fleet" };
const key = { privateKey: SSH_KEY };
const ssh = (more = {}) => ({ transport: "ssh", url: SSH_URL, key: "generated", ...more });
const http = (more = {}) => ({ transport: "http", url: HTTPS_URL, ...more });
const overSsh = (ssh: object) => ({ url: SSH_URL, ssh });
const overHttp = (http: object = { password: "pw" }) => ({ url: HTTPS_URL, http });
const login = { username: "git", password: "pw" };
const deployKey = ssh({ url: "ssh://git@github.com/acme/fleet" });
const GITHUB = "https://github.com/acme/fleet.git";
const MIRROR = "ssh://mirror@mirror.example.com/fleet";
const trusted = { knownHosts: KNOWN_HOSTS };

test.each<[string, object, object, object]>([
  ["nothing", {}, ssh(), ssh()],
  ["a key", { git: overSsh({ ...key, ...trusted }) }, ssh({ key, ...trusted }), ssh({ key, ...trusted })],
  ["an agent", { git: overSsh({ agent: true }) }, ssh({ key: "agent" }), ssh()],
  [
    "two keys",
    { git: overSsh(key), sync: { ssh: { privateKey: OTHER_KEY } } },
    ssh({ key }),
    ssh({ key: { privateKey: OTHER_KEY } }),
  ],
  [
    "a mirror",
    { git: overSsh({ ...trusted, username: "me" }), sync: { url: MIRROR } },
    ssh({ ...trusted, url: SSH_URL.replace("git@", "me@") }),
    ssh({ url: MIRROR }),
  ],
  [
    "the cluster's own algorithms",
    { git: overSsh(trusted), sync: { ssh: { hostKeyAlgorithms: ["ssh-ed25519"] } } },
    ssh(trusted),
    ssh({ ...trusted, hostKeyAlgorithms: ["ssh-ed25519"] }),
  ],
  ["a password", { git: overHttp() }, http(login), http(login)],
  [
    "a proxy for the push",
    { git: { ...overHttp(), proxy: "http://proxy" } },
    http({ ...login, proxy: "http://proxy" }),
    http(login),
  ],
  [
    "an anonymous cluster",
    { git: overHttp({ password: "pw\n", caCertificate: CERTIFICATE }), sync: { http: {} } },
    http({ ...login, caCertificate: CERTIFICATE }),
    http({ caCertificate: CERTIFICATE }),
  ],
  ["HTTPS, then SSH", { git: overHttp(), sync: { ssh: {} } }, http(login), ssh()],
  ["SSH, then HTTPS", { sync: { http: { bearerToken: "Bearer t" } } }, ssh(), http({ bearerToken: "t" })],
  ["a cloud identity", { git: overHttp(), sync: { provider: "azure" } }, http(login), http()],
  ["the user's Secret", { sync: { url: HTTPS_URL, existingSecret: true } }, ssh(), http()],
  ["GitHub", { github }, deployKey, deployKey],
  ["GitHub and a key", { github, git: { ssh: key } }, { ...deployKey, key }, deployKey],
  ["GitHub and a token", { github, git: { http: { password: "pw" } } }, http({ ...login, url: GITHUB }), deployKey],
  [
    "a GitHub App",
    { github, git: { githubApp: APP } },
    http({ url: GITHUB, githubApp: APP }),
    http({ url: GITHUB, githubApp: APP }),
  ],
  [
    "unknowns",
    { git: { url: UNKNOWN, ssh: { privateKey: UNKNOWN } }, sync: { http: {} } },
    ssh({ url: UNKNOWN, key: { privateKey: UNKNOWN } }),
    http({ url: UNKNOWN }),
  ],
])("who pushes and who fetches, given %s", (_name, args, push, sync) => {
  expect(configOf(args).source.access).toEqual({ push, sync, separateHost: expect.any(Boolean) });
});

test.each([
  [
    "https://ghe.example.com:8443/",
    "git@ghe.example.com",
    "ghe.example.com:8443",
    "https://ghe.example.com:8443/api/v3",
  ],
  ["https://ghe.example.com/api/v3/", "git@ghe.example.com", "ghe.example.com", "https://ghe.example.com/api/v3"],
  ["https://api.acme.ghe.com/", "acme@acme.ghe.com", "acme.ghe.com", "https://api.acme.ghe.com"],
  ["https://acme.ghe.com/", "acme@acme.ghe.com", "acme.ghe.com", "https://api.acme.ghe.com"],
  ["https://github.com/", "git@github.com", "github.com", undefined],
])("GitHub at %s", (baseUrl, sshHost, webHost, api) => {
  expect(
    configOf({ github, sync: { githubApp: APP } }, { forgeSettings: { baseUrl, owner: "ACME" } }).source.access,
  ).toMatchObject({
    push: { url: `ssh://${sshHost}/acme/fleet` },
    sync: { url: `https://${webHost}/acme/fleet.git` },
  });
  expect(
    configOf({ github, sync: { githubApp: APP } }, { forgeSettings: { baseUrl } }).source.access.sync.githubApp.baseUrl,
  ).toBe(api);
});

test("where deploy keys are disabled, the push token does not stand in for one", () => {
  const provider = { baseUrl: "https://api.github.com/", owner: "acme", deployKeys: "disabled" };
  const { access } = configOf({ github, git: { http: { password: "pw" } } }, { forgeSettings: provider }).source;
  expect(access.sync).toMatchObject({ transport: "ssh", key: "generated" });
});

test.each([overSsh(key), overHttp()])("generateKey keeps your own credentials out of the cluster", (git) => {
  const { access } = configOf({ git, sync: { generateKey: true } }).source;
  expect(access.sync).toMatchObject({ transport: "ssh", key: "generated" });
});

const CODECOMMIT = "ssh://git-codecommit.eu-west-1.amazonaws.com/v1/repos/fleet";

test.each<[string, string, object]>([
  ["git.url", "is required", { git: {} }],
  ["git.url", "beside github", { github, git: { url: SSH_URL } }],
  ["git.url", "is an HTTP URL", { git: { url: HTTPS_URL } }],
  ["git.url", "is an SSH URL", { git: { url: SSH_URL, http: {} } }],
  ["git.url", "plain HTTP", { git: { url: "http://example.com/a", http: {} } }],
  ["sync.url", "plain HTTP", { git: overHttp(), sync: { url: "http://example.com/a", http: {} } }],
  ["sync.url", "is an SSH URL", { git: overHttp(), sync: { url: SSH_URL } }],
  ["sync.url", "another server.*sync.http", { git: overHttp(), sync: { url: "https://mirror.example.com/a" } }],
  ["sync.url", "another server", { git: overHttp(), sync: { url: "https://git.example.com:8443/acme/fleet.git" } }],
  ["sync.generateKey", "beside other credentials", { sync: { generateKey: true, ssh: key } }],
  ["git", "both SSH and HTTP", { git: { ...overHttp(), ssh: {} } }],
  ["git", "more than one", { git: overHttp({ password: "a", bearerToken: "b" }) }],
  ["git.http.username", "no password", { git: overHttp({ username: "me" }) }],
  ["git.ssh", "agent and privateKey", { git: overSsh({ ...key, agent: true }) }],
  ["git.ssh.passphrase", "no privateKey", { git: overSsh({ passphrase: "a" }) }],
  ["git.ssh.privateKey", "is encrypted", { git: overSsh({ privateKey: LOCKED_KEY }) }],
  ["git.ssh.privateKey", "this passphrase", { git: overSsh({ privateKey: LOCKED_KEY, passphrase: "a" }) }],
  ["git.ssh.username", "CodeCommit", { git: { url: CODECOMMIT } }],
  ["sync.ssh.username", "CodeCommit", { sync: { url: CODECOMMIT } }],
  ["git.proxy", "HTTPS alone", { git: { url: SSH_URL, proxy: "http://proxy" } }],
  ["sync.githubApp", "one installation", { sync: { githubApp: { ...APP, installationOwner: "acme" } } }],
  ["sync.githubApp.appId", "client ID", { sync: { githubApp: { ...APP, appId: "Iv23liAbc" } } }],
  ["sync.ssh.agent", "no agent", { sync: { ssh: { agent: true } } }],
  ["sync.existingSecret", "beside credentials", { sync: { existingSecret: true, ssh: key } }],
  ["sync.readWriteKey", "generated", { git: overSsh(key), sync: { readWriteKey: true } }],
  ["sync.provider", "without a GitHub App", { sync: { provider: "github" } }],
  ["sync.provider", "as a GitHub App", { sync: { provider: "generic", githubApp: APP } }],
  ["sync.provider", "sync.ssh is set", { sync: { provider: "aws", ssh: {} } }],
])("%s is refused: %s", (path, reason, args) => {
  expect(problemsOf(args)).toEqual([expect.stringMatching(`^${path}: .*${reason}`)]);
});

describe("Secrets", () => {
  function secretsOf(args: object) {
    const config = configOf(args);
    const sync = config.source.existingSecret ? undefined : gitSecretData(config.source.access.sync as Remote);
    const decode = (data: object) =>
      Object.fromEntries(Object.entries(data).map(([name, value]) => [name, value === UNKNOWN ? value : atob(value)]));
    return Object.fromEntries(
      renderSecrets(config, sync).map(({ metadata, data }) => [metadata.name, decode(data as object)]),
    );
  }

  test.each<[string, object, object]>([
    [
      "SSH",
      overSsh({ privateKey: LOCKED_KEY, passphrase: "open sesame", ...trusted }),
      {
        identity: LOCKED_KEY,
        "identity.pub": `${publicKeyOf({ privateKey: APP_KEY })}\n`,
        known_hosts: KNOWN_HOSTS,
        password: "open sesame",
      },
    ],
    ["an unknown key", overSsh({ privateKey: UNKNOWN }), { identity: UNKNOWN, "identity.pub": UNKNOWN }],
    [
      "a password",
      overHttp({ password: " pw ", caCertificate: CERTIFICATE }),
      { username: "git", password: " pw ", "ca.crt": CERTIFICATE },
    ],
    ["a token", overHttp({ bearerToken: "t" }), { bearerToken: "t" }],
    [
      "an App",
      { url: HTTPS_URL, githubApp: APP },
      { githubAppID: "1", githubAppInstallationID: "2", githubAppPrivateKey: APP_KEY },
    ],
  ])("for %s have source-controller's keys", (_name, git, data) => {
    expect(secretsOf({ git })).toEqual({ "flux-system": data });
    expect([...CREDENTIAL_KEYS, "ca.crt"]).toEqual(expect.arrayContaining(Object.keys(data)));
  });

  test("for the registry, SOPS and the proxy are made beside the user's own", () => {
    const args = {
      sync: { existingSecret: true, proxy: "socks5://me:p%40ss@proxy:1080/" },
      imagePullSecret: "pull",
      registryCredentials: { username: "me", password: "pw" },
      decryption: { ageKey: `# public key: age1\r\n${AGE_KEY}` },
    };
    expect(secretsOf(args)).toEqual({
      pull: { ".dockerconfigjson": '{"auths":{"ghcr.io/fluxcd":{"username":"me","password":"pw","auth":"bWU6cHc="}}}' },
      "sops-age": { "age.agekey": AGE_KEY },
      "flux-system-proxy": { address: "socks5://proxy:1080", username: "me", password: "p@ss" },
    });
  });
});
