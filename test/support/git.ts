import { type Files, type GitServer, type KeyPair, type Repository as Hosted, startGitServer } from "../../sandbox";
import type { ManagedFiles } from "../../src/flux/render/managed-files";
import { renderSync } from "../../src/flux/render/sync";
import { changesToAdd } from "../../src/sources/git/changes";
import { commitAndPush, type CommitRequest, type PushTarget } from "../../src/git/push";
import type { GitEndpoint, Remote } from "../../src/git/remote";
import { Repository } from "../../src/git/repository";
import type { Manifest } from "../../src/kube/object";
import { Failure, type Problem } from "../../src/lib/failure";
import { configOf } from "./arguments";
import { deployment, yamlOf } from "./releases";

export const FOLDER = "clusters/prod/flux-system";
export const OUR_FILES = ["gotk-components.yaml", "gotk-sync.yaml", "kustomization.yaml"].map((n) => `${FOLDER}/${n}`);
export const AUTHOR = { name: "Flux", email: "flux@example.com" };

export const configMap = (name: string) => yamlOf({ apiVersion: "v1", kind: "ConfigMap", metadata: { name } });

/** A controller with the labels that rendering gives it. */
function controller(name: string): Manifest {
  const object = deployment(name);
  const labels = { "app.kubernetes.io/part-of": "flux", "app.kubernetes.io/version": "v2.8.8" };
  return { ...object, metadata: { name, labels: { ...object.metadata.labels, ...labels } } };
}

export const MANAGED_FILES: ManagedFiles = {
  path: "clusters/prod",
  namespace: "flux-system",
  components: `# Flux Version: v2.8.8\n${yamlOf(controller("source-controller"), controller("kustomize-controller"))}`,
  sync: renderSync(configOf()).text,
  patches: [],
};

export interface Attempt extends Partial<PushTarget>, Partial<CommitRequest> {
  readonly managedFiles?: Partial<ManagedFiles>;
  readonly attempts?: number;
  readonly report?: (line: string) => void;
}

/** Runs `work` as a step does, with short pauses between the attempts. */
export function visit<T>(
  endpoint: GitEndpoint,
  work: (repository: Repository) => Promise<T>,
  options: Attempt = {},
): Promise<T> {
  const { attempts = 100, report = () => undefined } = options;
  return Repository.retry("the test", endpoint, { deadline: Date.now() + 300_000, report }, work, {
    attempts,
    maxDelay: 20,
  });
}

export function editOf({ managedFiles, ...options }: Attempt): CommitRequest {
  return {
    subject: async () => "Add Flux",
    changes: (tree) => changesToAdd(tree, { ...MANAGED_FILES, ...managedFiles }),
    ...options,
  };
}

/** What the commit step does to the repository. */
export function bootstrap(endpoint: GitEndpoint, options: Attempt = {}) {
  const pushTarget = { branch: "main", author: AUTHOR, ...options };
  return visit(endpoint, (repository) => commitAndPush(repository, pushTarget, editOf(options)), options);
}

export async function problemOf(work: Promise<unknown>): Promise<Problem> {
  const error = await work.then(
    () => new Error("Expected a failure"),
    (thrown: unknown) => thrown,
  );
  if (error instanceof Failure) return error.problem;
  throw error;
}

/** One Git server for the calling test file. */
export function useGitServer() {
  const environment = { ...process.env };
  let server: GitServer;
  let key: KeyPair;
  let count = 0;

  beforeAll(async () => {
    server = await startGitServer();
    key = await server.newKey();
  });
  afterEach(() => {
    process.env = { ...environment };
  });
  afterAll(() => server.stop());

  const ssh = (repo: Hosted, remote: Partial<Remote> = {}): GitEndpoint => ({
    keyRegistration: "existing",
    remote: { transport: "ssh", url: repo.sshUrl, key, knownHosts: server.knownHosts, ...remote } as Remote,
  });
  const https = (repo: Hosted, remote: Partial<Remote> = {}): GitEndpoint => ({
    keyRegistration: "existing",
    remote: {
      transport: "http",
      url: repo.httpsUrl,
      caCertificate: server.caCertificate,
      bearerToken: server.token,
      ...remote,
    } as Remote,
  });

  return {
    get server() {
      return server;
    },
    get key() {
      return key;
    },
    ssh,
    https,
    /** Creates a repository, with a plain HTTP endpoint because that is the fastest. */
    async create(files: Files = { "README.md": "Fleet\n" }, defaultBranch?: string) {
      const repo = await server.createRepository(`fleet-${++count}`, { files, defaultBranch });
      return { repo, endpoint: https(repo, { url: repo.httpUrl }) };
    },
  };
}
