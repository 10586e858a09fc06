name: flux-go
description: Bootstraps Flux from a Go program.
runtime: go
