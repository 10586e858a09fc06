name: flux-talos
description: Bootstraps a cluster without a network plugin, with Cilium from Git.
runtime: nodejs
