version: 1
platfroms:
  cpu: {runs-on: ubuntu-24.04}
platforms:
  cpu: {runs_on: ubuntu-24.04}
  mi325: {gpu: gfx942}
jobs:
  test:
    timeout: 5m
    timeout: 6m
    timeout-minutes: 5
    stages:
      - {name: "é", rnu: make}
      - uses: actions/checkout
      - {run: make, recipe: ctest}
      - {run: make, min-tests: 3}
  empty:
    platforms: [cpu]
  called: {workflow: other.yml, stages: [run: make]}
