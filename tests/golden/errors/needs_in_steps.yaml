version: 1
params: {needed: {default: x}}
platforms:
  cpu: {runs-on: x, setup: [{if: needs.lint.result, run: make}]}
caches:
  tool: {path: tool, key: version, needs: lint, setup: [{if: needs.lint.result, run: make}], stages: [run: make]}
jobs:
  lint: {stages: [run: make]}
  build: {matrix: {cc: [gcc, clang]}, stages: [run: make]}
  test:
    matrix: {cc: [gcc, clang]}
    needs: [tool, lint, "build@cpu/cc=${{ matrix.cc }}"]
    setup:
      - {if: needs.lint.outputs.v, run: make}
      - {if: toJSON(needs.lint.outputs), run: make}
      - {if: needs.build.outputs.v, run: make}
      - {if: needs.late.result, run: make}
      - {if: needs.lnit.result, run: make}
      - {if: "contains(needs.*.result, 'failure')", run: make}
    stages: [run: make]
  late: {stages: [run: make]}
