version: 1
platforms:
  cpu: {runs-on: x}
  mi325: {runs-on: x, gpu: gfx942, tags: [cdna]}
areas: {source: src}
jobs:
  build:
    platforms: [cpu, mi352]
    areas: [sources]
    when: [presubmit, nighty]
    stages: [recipe: pytset]
  package:
    needs: [biuld, build@mi35x]
    matrix: {mode: [a, b, a], exclude: [{mode: c}, {mood: a}]}
    stages:
      - recipe: iree-compile
        with: {flag: -O3, out: [a, b]}
  cdna: {stages: [run: make]}
  all: {stages: [run: make]}
  my job: {stages: [run: make]}
rules:
  - {if: pr.draft, remove: [gpus]}
