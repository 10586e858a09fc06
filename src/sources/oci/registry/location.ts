/** Docker Hub's short names, spelled out. */
export function locationOf(url: string): { host: string; repository: string } {
  const { host, pathname } = new URL(url);
  const repository = pathname.slice(1);
  if (host !== "docker.io" && host !== "index.docker.io") return { host, repository };
  return { host: "index.docker.io", repository: repository.includes("/") ? repository : `library/${repository}` };
}
