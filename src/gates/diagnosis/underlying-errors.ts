// A gate gives up early only on an underlying error that time cannot cure. In a new cluster, the network, DNS, the
// registry and the cloud's roles may all be late.

const anyOf = (...patterns: readonly RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join("|"));

/** In the words of Go's `net` package, of go-git and of `git`. */
export const NETWORK_ERROR = anyOf(
  /connection (refused|reset)|i\/o timeout|deadline exceeded|handshake timeout|no route to host|network is unreachable/,
  /proxyconnect|: EOF|unexpected EOF|Client\.Timeout|Failed to connect to/,
  /(status code:|response status|returned error:) \\?"?(429|5\d\d)/,
);

export const TEMPORARY_ERROR = anyOf(
  NETWORK_ERROR,
  /no such host|server misbehaving|Could not resolve host/,
  // An aggregated API or a webhook that is still starting.
  /server is currently unable|unable to retrieve the complete list|failed calling webhook/,
  // A role in AWS, Azure or Google Cloud that has not propagated yet.
  /AccessDenied|AADSTS\d+|PermissionDenied/,
  // The Pulumi program or another controller may be about to create the object.
  /\b([Ss]ecret|[Cc]onfig[Mm]ap)s? \\?"[^"]+" not found/,
);

/** From the kubelet, containerd and CRI-O. A refused login is not among them, since a node's role may still propagate. */
export const NO_SUCH_IMAGE = anyOf(
  /InvalidImageName|ErrImageNeverPull/,
  /: not found|manifest unknown|no match for platform|no image found in/,
);

/** Why a controller cannot start with this pod spec and this image, however often it tries. */
export const BAD_CONTAINER = anyOf(
  /unknown (shorthand )?flag|invalid argument .* flag|flag needs an argument|feature.gate/,
  /exec format error|executable file not found|runAsNonRoot|read-only file system|permission denied/,
);
