# A chain of jobs that early cutoff can end at any link. The tests of `refine` run it.
version: 1
platforms:
  cpu: {runs-on: ubuntu-24.04}
  mi325: {runs-on: linux-mi325, gpu: gfx942}
areas: {kernels: kernels, linker: linker, runtime: runtime}
jobs:
  compile:
    platforms: cpu
    areas: kernels
    outputs: objects
    stages:
      - run: mkdir objects && for k in kernels/*; do grep -v '^#' "$k" > "objects/${k#*/}"; done
  link:
    platforms: cpu
    areas: linker
    needs: compile
    outputs: modules
    stages: [run: cp -r objects modules]
  e2e:
    platforms: mi325
    areas: runtime
    needs: link
    shards: 2
    stages:
      - each: modules/*
        run: test -s "${{ each }}" && ! grep wrong "${{ each }}"
        reuse-tests: {covers: [modules]}
