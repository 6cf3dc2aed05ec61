version: 1
nightly:
  daily: "0 3 * * *"
  again: "0  3 * * *"
  postsubmit: "0 4 * * *"
params:
  depth: {default: ful, options: [quick, full, full]}
  selector: {type: string}
  2fast: {options: []}
  mode: {options: [ON, OFF]}
values:
  early: ${{ values.late }}
  late: ${{ needs.build.path }}
platforms: {cpu: {runs-on: x}}
caches:
  llvm: {path: llvm, stages: [run: "make ${{ github.sha }}"]}
jobs:
  build:
    when: dayly
    needs: llvm
    if: failure()
    stages:
      - {if: params.mode, run: "make ${{ params.dept }} ${{ github.shaa }} ${{ github.token }}"}
      - {if: schedule == 'weekly', run: make}
  test:
    needs: build
    if: needs.build.outputs.go
    stages: [run: make]
rules:
  - {if: github.run_attempt == '1', remove: all}
