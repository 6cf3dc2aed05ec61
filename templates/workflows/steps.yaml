# Steps that a workflow has only where its matrix calls for them.
held-caches:
  name: Look for the caches on this machine
  id: ci-driver-held
  if: matrix.cell.restore
  env:
    CI_DRIVER_CELL: ${{ matrix.cell.id }}
  run: exec ci-driver fetch --caches "$CI_DRIVER_CELL" --plan "$RUNNER_TEMP/plan/plan.json"
keep-cache:
  name:
  if:
  continue-on-error: true
  uses: actions/cache/restore
  with:
    key:
    path:
restore-cache:
  name:
  if:
  uses: actions/cache/restore
  with:
    key:
    restore-keys:
    path:

save-cache:
  name: Save the cache
  if: steps.ci-driver.outputs.ci-driver-save
  uses: actions/cache/save
  with:
    key: ${{ steps.ci-driver.outputs.ci-driver-save-key }}
    path: ${{ matrix.cell.restore[matrix.cell.job].path }}

# The step above only warns if GitHub refuses the cache, and each dependant would find out on its own runner.
confirm-cache:
  name: Check that GitHub took the cache
  if: steps.ci-driver.outputs.ci-driver-save
  uses: actions/cache/restore
  with:
    key: ${{ steps.ci-driver.outputs.ci-driver-save-key }}
    path: ${{ matrix.cell.restore[matrix.cell.job].path }}
    lookup-only: true
    fail-on-cache-miss: true

# Trouble with a lasting folder never fails a cell.
restore-folder:
  name:
  if:
  continue-on-error: true
  uses: actions/cache/restore
  with:
    key:
    restore-keys:
    path:
save-folder:
  name:
  if:
  continue-on-error: true
  uses: actions/cache/save
  with:
    key:
    path:

# A step in a container is a `docker exec`, which passes no signal on.
stop-run:
  name: Stop ci-driver, so that it leaves a result
  if: always() && steps.ci-driver.outcome == 'cancelled'
  timeout-minutes: 2
  run: |
    pid=$(<"$RUNNER_TEMP/ci-driver.pid")
    kill -TERM "$pid" 2>/dev/null || exit 0
    while kill -0 "$pid" 2>/dev/null; do sleep 0.1; done

download-outputs:
  name: Download the outputs of its needs
  if: matrix.cell.takes
  uses: actions/download-artifact
  with:
    pattern: ${{ env.CI_DRIVER_ID }}-outputs-${{ matrix.cell.takes }}
    path: .ci-driver/results/@needs

upload-outputs:
  name: Upload the outputs
  if: matrix.cell.outputs
  uses: actions/upload-artifact
  with:
    name: ${{ env.CI_DRIVER_ID }}-outputs-${{ matrix.cell.slug }}
    path: |
      .ci-driver/results/${{ matrix.cell.slug }}/result.json
      .ci-driver/results/${{ matrix.cell.slug }}/outputs.json
      .ci-driver/results/${{ matrix.cell.slug }}/outputs.tar.zst
    include-hidden-files: true
    compression-level: 0
    overwrite: true

upload-manifest:
  name: Upload the list of the outputs
  if: matrix.cell.outputs
  uses: actions/upload-artifact
  with:
    name: ${{ env.CI_DRIVER_ID }}-manifest-${{ matrix.cell.slug }}
    path: |
      .ci-driver/results/${{ matrix.cell.slug }}/result.json
      .ci-driver/results/${{ matrix.cell.slug }}/outputs.json
    include-hidden-files: true
    overwrite: true

upload-ledger:
  name: Record its tests for later runs
  if: always() && steps.ci-driver.outputs.ci-driver-tests-record
  uses: actions/upload-artifact
  with:
    name: ${{ env.CI_DRIVER_ID }}-${{ steps.ci-driver.outputs.ci-driver-tests-record }}
    path: .ci-driver/results/${{ matrix.cell.slug }}/ledger.jsonl
    include-hidden-files: true
    overwrite: true

download-manifests:
  name: Download the lists of its needs' outputs
  uses: actions/download-artifact
  with:
    pattern:
    path: ${{ runner.temp }}/needs

hand-on-outputs:
  name:
  uses: actions/upload-artifact
  with:
    name:
    path:
    if-no-files-found: ignore
    compression-level: 0
    overwrite: true

history-page:
  - name: Write the history's page
    id: history-page
    if: always() && needs.plan.outputs.tier == 'nightly'
    continue-on-error: true
    timeout-minutes: 10
    env:
      GITHUB_TOKEN: ${{ github.token }}
    run: exec ci-driver history --html "$RUNNER_TEMP/history-page"
  - name: Upload the history's page
    if: always() && steps.history-page.outcome == 'success'
    continue-on-error: true
    uses: actions/upload-artifact
    with:
      name: ${{ env.CI_DRIVER_ID }}-trends
      path: ${{ runner.temp }}/history-page
      overwrite: true
