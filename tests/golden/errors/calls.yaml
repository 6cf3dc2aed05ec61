version: 1
platforms: {cpu: {runs-on: x}}
jobs:
  lint: {stages: [run: make]}
  build: {matrix: {cc: [gcc, clang]}, stages: [run: make]}
  one:
    workflow: &file o/r/.github/workflows/publish.yml@0123456789012345678901234567890123456789
    needs: build@cpu/cc=gcc
    waits-for: lint
    with:
      awaited: ${{ needs.lint.result }}
      all: ${{ toJSON(needs.build.outputs) }}
      path: ${{ needs.build.path }}
      mixed: ${{ needs.build.outputs.v }}
  other: {workflow: *file, needs: build, with: {v: "${{ needs.build.outputs.v }}"}}
