name: flux-gitea-yaml
description: Bootstraps Flux from Gitea or Forgejo with a token alone.
runtime: yaml

config:
  context:
    type: string
  baseUrl:
    type: string
  repository:
    type: string
  token:
    type: string
    secret: true

resources:
  flux:
    type: flux-bootstrap:FluxBootstrap
    properties:
      version: v2.8.8
      context: ${context}
      gitea:
        baseUrl: ${baseUrl}
        repository: ${repository}
        token: ${token}
      path: clusters/${pulumi.stack}

outputs:
  revision: ${flux.revision}
