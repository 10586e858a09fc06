import type { HttpResponse } from "./request";

const MAX_REDIRECTS = 10;

/** `address` as seen from `from`, unless it is no URL or would leave HTTPS. */
export function nextUrl(address: string, from: URL): URL | undefined {
  const url = URL.canParse(address, from.href) ? new URL(address, from) : undefined;
  return url?.protocol === "https:" || url?.protocol === from.protocol ? url : undefined;
}

/** Calls `send` for `start` and for each redirect. `refuse` makes the error for a redirect that is not followed. */
export async function followRedirects(
  start: URL,
  send: (url: URL) => Promise<HttpResponse>,
  refuse: (reason: string) => Error,
): Promise<HttpResponse & { origin: string }> {
  let url = start;
  for (let count = 0; count <= MAX_REDIRECTS; count++) {
    const reply = await send(url);
    const { location } = reply.headers;
    if (reply.status < 300 || reply.status >= 400 || !location) return { ...reply, origin: url.origin };
    const next = nextUrl(location, url);
    if (!next) throw refuse("redirects to an address that is not HTTPS");
    url = next;
  }
  throw refuse(`redirects more than ${MAX_REDIRECTS} times`);
}
