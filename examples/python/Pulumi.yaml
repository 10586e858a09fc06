name: flux-python
description: Bootstraps Flux from a Python program.
runtime:
  name: python
  options:
    toolchain: pip
    virtualenv: venv
