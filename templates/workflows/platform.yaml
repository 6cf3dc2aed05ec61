# The skeleton of ID-PLATFORM.yml. It names no permissions, so each caller's own grant applies.
name:

on:
  workflow_call:
    inputs:
      job:
        description: The job that the cells belong to
        type: string
        required: true
      cells:
        description: The cells to run, as the plan job lists them
        type: string
        required: true

env:

jobs:
  cell:
    name: ${{ matrix.cell.name }}
    strategy:
      fail-fast: false
      matrix:
        cell: ${{ fromJSON(inputs.cells) }}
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
      - name: Run
        id: ci-driver
        env:
          CI_DRIVER_CELL: ${{ matrix.cell.id }}
        run: >-
          exec ci-driver run "$CI_DRIVER_CELL" --only
          --plan "$RUNNER_TEMP/plan/plan.json" --results "$RUNNER_TEMP/results"
      - insert: save-cache
      - insert: upload-outputs
      - name: Upload the result
        if: always()
        uses: actions/upload-artifact
        with:
          name: ${{ env.CI_DRIVER_ID }}-result-${{ matrix.cell.slug }}-${{ github.run_attempt }}
          path: |
            ${{ runner.temp }}/results/${{ matrix.cell.slug }}
            !${{ runner.temp }}/results/${{ matrix.cell.slug }}/outputs.tar.zst
      - insert: job-after
