import { createCertificates } from "../host/certificates";
import type { Undo } from "../host/fault";
import { Scope } from "../host/scope";
import { startFronts, type FrontFaults } from "./fronts";
import { Gitea } from "./gitea";
import { GitHubApi } from "./github-api";
import { GitLabApi } from "./gitlab-api";
import { generateKey, type KeyOptions, type KeyPair } from "./keys";
import { racePushes } from "./push-race";
import { Repository, type Files } from "./repository";

export interface GitServer {
  /** Also the owner of every repository. */
  username: string;
  password: string;
  /** Works as a bearer token, and as the password of any user name. */
  token: string;
  /** `host:port`. */
  sshHost: string;
  /** An Ed25519, an ECDSA and an RSA host key, a line each. */
  knownHosts: string;
  /** Signs the HTTPS front, for 127.0.0.1, localhost, git.test and *.sandbox.test. */
  caCertificate: string;
  /** The `baseUrl` for the github provider. */
  githubUrl: string;
  /** The `baseUrl` of Gitea's API and of GitLab's, over HTTPS. */
  baseUrl: string;
  gitlab: Pick<GitLabApi, "hooks" | "statuses" | "deliver">;
  /** Each request to those two APIs so far, as its method and path. */
  apiCalls: string[];
  /** A private repository, empty unless there are `files`. */
  createRepository(name: string, options?: { files?: Files; defaultBranch?: string }): Promise<Repository>;
  /** A repository that something else has created. */
  repository(name: string, defaultBranch?: string): Repository;
  newKey(options?: KeyOptions): Promise<KeyPair>;
  newToken(scopes?: string[]): Promise<string>;
  revokeToken(token: string): Promise<void>;
  /** How many SSH connections there have been. */
  connections(): number;
  faults: FrontFaults & {
    /** Each of the next pushes loses to a commit by somebody else. */
    pushRace(repository: Repository, count: number): Undo;
    /** A deploy key that the github provider registers starts to work only this much later. */
    lateKeys(seconds: number): Undo;
    /** A deploy key that the github provider registers starts to work only when this is undone. */
    withholdKeys(): Undo;
    /** The owner becomes an organization that refuses new deploy keys. GitHub shows that setting to few tokens. */
    disableDeployKeys(setting: "shown" | "hidden"): Undo;
  };
  stop(): Promise<void>;
}

export function startGitServer(): Promise<GitServer> {
  return Scope.open(async (scope) => {
    const directory = await scope.directory("git");
    const certificates = await createCertificates(directory);
    const gitea = await Gitea.start(scope, directory);
    const gitlab = new GitLabApi(gitea);
    const fronts = await startFronts(scope, gitea, gitlab, certificates.server);
    const github = await GitHubApi.start(scope, gitea, fronts.hosts);
    const hostPattern = fronts.hosts.ssh.replace(/^(.*):/, "[$1]:");

    return {
      username: gitea.username,
      password: gitea.password,
      token: gitea.token,
      sshHost: fronts.hosts.ssh,
      knownHosts: gitea.hostKeys.map((key) => `${hostPattern} ${key}\n`).join(""),
      caCertificate: certificates.authority.cert,
      githubUrl: github.url,
      baseUrl: `https://${fronts.hosts.https}`,
      gitlab,
      apiCalls: fronts.apiCalls,
      async createRepository(name, { files = {}, defaultBranch = "main" } = {}) {
        await gitea.call("POST", "/user/repos", { name, private: true, default_branch: defaultBranch });
        const repository = new Repository(gitea, fronts.hosts, name, defaultBranch);
        if (Object.keys(files).length > 0) await repository.commit(files, { message: "Initial commit" });
        return repository;
      },
      repository: (name, defaultBranch) => new Repository(gitea, fronts.hosts, name, defaultBranch),
      newKey: (options) => generateKey(directory, options),
      newToken: (scopes) => gitea.newToken(scopes),
      revokeToken: (token) => gitea.revokeToken(token),
      connections: () => fronts.sshConnections(),
      faults: {
        ...fronts.faults,
        pushRace: (repository, count) => racePushes(repository.directory, count),
        lateKeys: (seconds) => github.lateKeys(seconds),
        withholdKeys: () => github.withholdKeys(),
        disableDeployKeys: (setting) => github.disableDeployKeys(setting),
      },
    } satisfies Omit<GitServer, "stop">;
  });
}
