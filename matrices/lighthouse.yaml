# The CI of llvm/lighthouse: no GPU, two architectures, and lit as the one entry point. Its lit tests
# run pytest too. It generates workflows/lighthouse/.
version: 1
name: Lighthouse
# One requirement serves both architectures. It takes an index of yours with both wheels.
driver: {pip: ci-driver==0.1.0}

platforms:
  x86_64:
    runs-on: ubuntu-24.04
    setup: &tools
      - name: Install FileCheck, OpenMP and uv
        run: sudo apt-get update && sudo apt-get install -y llvm-dev libomp-dev && pipx install uv
  arm: {runs-on: ubuntu-24.04-arm, arch: aarch64, setup: *tools}

ignore: ["**/*.md", LICENSE]

jobs:
  lint:
    platforms: [x86_64]
    stages:
      - run: uv run pre-commit run --all-files
  test:
    checkout: {submodules: recursive}
    timeout: 1h
    stages:
      - {name: install, run: uv sync --extra ingress-torch-cpu --extra runtime_mpich}
      - recipe: lit
        with: {command: uv run lit, paths: [.]}
