version: 1
platforms: {cpu: {runs-on: x}}
jobs:
  lint: {stages: [run: make lint]}
  test:
    stages:
      - {id: all, each: "*.sh", run: "sh ${{ each }}", reuse-tests: {covers: "*.sh"}}
      - {run: "echo ${{ steps.all.outputs.slow }}"}
  summary:
    needs: test
    waits-for: lint
    if-needs: any
    stages: [{if: needs.test.outputs.slow, run: "echo ${{ needs.lint.result }}"}]
  alert:
    waits-for: summary
    if-needs: failed
    stages: [run: "echo ${{ needs.summary.result }}"]
