name: flux-oci
description: Has Flux sync from a signed OCI artifact, with no Git.
runtime: nodejs
