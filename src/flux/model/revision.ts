/** The commit or the digest in a revision such as `main@sha1:…`. The branch's name may hold `@` and `:` too. */
export function commitOf(revision: string | undefined): string | undefined {
  return /[0-9a-f]{40,}$/.exec(revision ?? "")?.[0];
}
