name: flux-git-tags
description: Has Flux follow the Git tags in a semver range.
runtime: nodejs
