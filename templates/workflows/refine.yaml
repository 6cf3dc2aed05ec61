# The skeleton of a job of ID.yml that plans again once its callers' needs have ended.
name:
needs:
if:
runs-on: ubuntu-24.04
timeout-minutes: 30
permissions:
  actions: read # to list earlier passes, and to fetch their outputs
  contents: read
outputs:
  cells: ${{ steps.refine.outputs.cells }}
steps:
  - insert: checkout
  - insert: driver
  - name: Download the plan
    uses: actions/download-artifact
    with:
      name: ${{ env.CI_DRIVER_ID }}-plan
      path: ${{ runner.temp }}/plan
  - insert: download-manifests
  - name: Refine
    id: refine
    env:
      GITHUB_TOKEN: ${{ github.token }}
    run: >-
      exec ci-driver refine --plan "$RUNNER_TEMP/plan/plan.json"
      --results "$RUNNER_TEMP/needs" --out "$RUNNER_TEMP/refined"
  - name: Upload the results of the cells that are cut off
    uses: actions/upload-artifact
    with:
      name:
      path: |
        ${{ runner.temp }}/refined
        !${{ runner.temp }}/refined/*/outputs.tar.zst
        !${{ runner.temp }}/refined/*/deal.json
      if-no-files-found: ignore
  - insert: hand-on-outputs
  # Always here, since a job gains shards or `reuse-tests` without generating again.
  - name: Upload the shards' shares of the tests
    if: steps.refine.outputs.deals
    uses: actions/upload-artifact
    with:
      name: ${{ env.CI_DRIVER_ID }}-outputs-${{ steps.refine.outputs.deals }}
      path: ${{ runner.temp }}/refined/*/deal.json
      if-no-files-found: error
      overwrite: true
