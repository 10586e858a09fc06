name: flux-gitea
description: Bootstraps Flux from Gitea or Forgejo, with a webhook and commit statuses.
runtime: nodejs
