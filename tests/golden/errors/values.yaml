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
    stages: [run: "echo ${{ needs.test.outputs.slow }} ${{ needs.lint.result }}"]
