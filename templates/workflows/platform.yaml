# The skeleton of ID-PLATFORM.yml. Its plan job runs only where it is dispatched alone.
# Paths of several lines are relative, as in a container the runner maps only a value's start.
name:

on:
  workflow_call:
    inputs:
      cells:
        description: The cells to run, as the plan job lists them
        type: string
        required: true
      unpassed:
        description: The jobs that these cells follow, and that did not pass
        type: string
      needed:
        description: What the job's own steps read of its needs, as JSON
        type: string
    outputs:
      failed:
        description: Set if a cell failed, even one that may
        value: ${{ jobs.cell.outputs.failed }}

  workflow_dispatch:
    inputs:
      selector:
        description: The jobs or cells to run on this platform
        type: string
        default: all
      artifact_run_id:
        description: A run to take wheels from
        type: string
env:
jobs:
  plan:
    name: dispatch
    if: ${{ !inputs.cells }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      actions: read
      contents: read
    outputs:
      selected: ${{ steps.plan.outputs.selected }}
    steps:
      - name: Check out
        uses: actions/checkout
        with:
          persist-credentials: false
      - insert: driver
      - name: Plan
        id: plan
        env:
          GITHUB_TOKEN: ${{ github.token }}
          SELECTOR: ${{ inputs.selector }}
          PLATFORM:
        run: exec ci-driver plan --select="$SELECTOR" --on="$PLATFORM" --out "$RUNNER_TEMP/plan/plan.json"
      - name: Upload the plan
        uses: actions/upload-artifact
        with:
          name: ${{ env.CI_DRIVER_ID }}-plan
          path: ${{ runner.temp }}/plan
          overwrite: true
  cell:
    name: ${{ matrix.cell.name }}
    needs: plan
    if: ${{ !cancelled() && (inputs.cells || needs.plan.result == 'success') }}
    permissions:
      actions: read # to fetch wheels, and the outputs of reused cells
      contents: read

    outputs:
      failed: ${{ steps.ci-driver.outputs.ci-driver-failed }}
    strategy:
      fail-fast: false
      matrix:
        cell: ${{ fromJSON(inputs.cells || needs.plan.outputs.selected) }}
    runs-on: ${{ matrix.cell.runs-on }}
    container:
    environment: ${{ matrix.cell.environment }}
    timeout-minutes: ${{ matrix.cell.minutes }}
    defaults:
      run:
        shell: bash
    steps:
      - name: Check out
        uses: actions/checkout
        with:
          fetch-depth: ${{ matrix.cell.depth }}
          submodules: ${{ matrix.cell.submodules }}
          lfs: ${{ matrix.cell.lfs }}
          persist-credentials: false
      - insert: platform-setup
      - insert: job-setup
      - insert: driver
      - name: Download the plan
        uses: actions/download-artifact
        with:
          name: ${{ env.CI_DRIVER_ID }}-plan
          path: ${{ runner.temp }}/plan
      - insert: download-outputs
      - insert: restore-caches
      - insert: restore-folders
      - name: Run
        id: ci-driver
        env:
          CI_DRIVER_CELL: ${{ matrix.cell.id }}
          CI_DRIVER_ONLY: ${{ !!inputs.cells }}
          CI_DRIVER_UNPASSED: ${{ inputs.unpassed }}
          CI_DRIVER_WATCH_ALL: ${{ vars.CI_DRIVER_WATCH_ALL }}
          GITHUB_TOKEN: ${{ github.token }}
        run: >-
          exec ci-driver run "$CI_DRIVER_CELL" --only="$CI_DRIVER_ONLY" --plan "$RUNNER_TEMP/plan/plan.json"
      - insert: stop-run
      - insert: save-cache
      - insert: confirm-cache
      - insert: upload-outputs
      - insert: upload-manifest
      - insert: upload-ledger
      # A driver that was killed left no result, and took no secrets out of the stages' artifacts.
      - name: Upload the result
        if: always()
        uses: actions/upload-artifact
        with:
          name: ${{ env.CI_DRIVER_ID }}-result-${{ matrix.cell.slug }}-${{ github.run_attempt }}
          path: |
            .ci-driver/results/${{ matrix.cell.slug }}
            !.ci-driver/results/${{ matrix.cell.slug }}/outputs.tar.zst
            ${{ !hashFiles(format('.ci-driver/results/{0}/result.json', matrix.cell.slug)) && format('!.ci-driver/results/{0}/artifacts', matrix.cell.slug) || '' }}
          include-hidden-files: true
      - insert: save-folders
      - insert: job-after
      - name: Record it for later runs
        if: >-
          always() && (startsWith(steps.ci-driver.outputs.ci-driver-record, 'failure') ||
          (steps.ci-driver.outputs.ci-driver-record && job.status == 'success'))
        uses: actions/upload-artifact
        with:
          name: ${{ env.CI_DRIVER_ID }}-${{ steps.ci-driver.outputs.ci-driver-record }}
          path: |
            .ci-driver/results/${{ matrix.cell.slug }}/result.json
            .ci-driver/results/${{ matrix.cell.slug }}/**/*.coverage-*[0-9].json
          include-hidden-files: true
          overwrite: true
      - insert: record-key
