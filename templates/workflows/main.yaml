# The skeleton of ID.yml. `generate` fills the empty values, replaces each `insert` step, pins the
# actions, puts the id before the concurrency group, and adds a caller for each job and platform,
# and the jobs of refine.yaml.
name:

on:
  pull_request:
    types: [opened, synchronize, reopened, edited, labeled, unlabeled, ready_for_review, converted_to_draft]
  merge_group:
  push:
    branches:
  schedule:
  workflow_dispatch:
    inputs:
      artifact_run_id:
        description: A run to take wheels from
        type: string

permissions: {}

concurrency:
  group: ${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: ${{ github.event.action == 'synchronize' || !!github.event.changes.base }} # an edit waits its turn

env:

jobs:
  plan:
    name: plan
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      actions: read # to list caches and earlier passes
      contents: read
      pull-requests: read # to see edits to the description and labels
    outputs:
      cells: ${{ steps.plan.outputs.cells }}
      going-stale: ${{ steps.plan.outputs.going-stale }}
      tier: ${{ steps.plan.outputs.tier }}
      enabled-jobs: ${{ steps.plan.outputs.enabled-jobs }}
      is-pr: ${{ steps.plan.outputs.is-pr }}
      write-caches: ${{ steps.plan.outputs.write-caches }}
      to-refine: ${{ steps.plan.outputs.to-refine }}
    steps:
      - name: Check out
        uses: actions/checkout
        with:
          fetch-depth: ${{ github.event_name == 'merge_group' && 101 || 2 }} # the commits that a queue rebased, or a merge's parents
          persist-credentials: false
      - insert: driver
      - name: Plan
        id: plan
        env:
          GITHUB_TOKEN: ${{ github.token }}
          CI_DRIVER_DISABLE: ${{ vars.CI_DRIVER_DISABLE }}
          CI_DRIVER_MAY_REPEAT: true
        run: exec ci-driver plan --out "$RUNNER_TEMP/plan/plan.json"
      - name: Upload the plan
        uses: actions/upload-artifact
        with:
          name: ${{ env.CI_DRIVER_ID }}-plan
          path: ${{ runner.temp }}/plan
          if-no-files-found: error
          overwrite: true

  gate:
    name:
    needs:
    if: always() # a required check that is skipped counts as passed
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      actions: read # to fetch the baseline and reused results
      contents: read
      pull-requests: write
    steps:
      - name: Check out the matrix
        uses: actions/checkout
        with:
          sparse-checkout:
          persist-credentials: false
      - insert: driver
      - name: Download the plan
        if: needs.plan.result == 'success'
        uses: actions/download-artifact
        with:
          name: ${{ env.CI_DRIVER_ID }}-plan
          path: ${{ runner.temp }}/plan
      - name: Download the results
        uses: actions/download-artifact
        with:
          pattern: ${{ env.CI_DRIVER_ID }}-result-*
          path: ${{ runner.temp }}/results
      - name: Bundle the results for the comment # so that fetching them takes one request
        if: >-
          github.event_name == 'pull_request' &&
          (github.event.pull_request.head.repo.full_name != github.repository ||
          startsWith(github.event.pull_request.head.ref, 'dependabot/'))
        continue-on-error: true
        uses: actions/upload-artifact
        with:
          name: ${{ env.CI_DRIVER_ID }}-results
          path: |
            ${{ runner.temp }}/results/**/result.json
            ${{ runner.temp }}/results/**/*.coverage-*[0-9].json
          if-no-files-found: ignore
          overwrite: true
      - name: Restore the history of earlier attempts # a re-run of all jobs deletes their artifacts
        if: always() && github.run_attempt > 1
        continue-on-error: true
        timeout-minutes: 2
        uses: actions/cache/restore
        with:
          key: history-${{ env.CI_DRIVER_ID }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: history-${{ env.CI_DRIVER_ID }}-${{ github.run_id }}-
          path: .ci-driver/history/${{ github.run_id }}
      - name: Report
        id: report
        if: always()
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: >-
          exec ci-driver report --post --html "$RUNNER_TEMP/page"
          --plan "$RUNNER_TEMP/plan/plan.json" --results "$RUNNER_TEMP/results"
      - name: Upload the page
        if: always()
        continue-on-error: true # only the report decides the gate
        uses: actions/upload-artifact
        with:
          name: ${{ env.CI_DRIVER_ID }}-report
          path: ${{ runner.temp }}/page
          overwrite: true
      - name: Upload the baseline
        if: always() && steps.report.outputs.baseline
        continue-on-error: true
        uses: actions/upload-artifact
        with:
          name: ${{ env.CI_DRIVER_ID }}-${{ steps.report.outputs.baseline }}
          path: ${{ steps.report.outputs.baseline-path }}
          overwrite: true
      - name: Upload the learnt inputs
        if: always() && steps.report.outputs.learnt
        continue-on-error: true
        uses: actions/upload-artifact
        with:
          name: ${{ env.CI_DRIVER_ID }}-${{ steps.report.outputs.learnt }}
          path: ${{ steps.report.outputs.learnt-path }}
          overwrite: true
      - name: Upload the history
        if: always() && steps.report.outputs.history
        continue-on-error: true
        timeout-minutes: 2
        uses: actions/upload-artifact
        with:
          name: ${{ env.CI_DRIVER_ID }}-${{ steps.report.outputs.history }}
          path: .ci-driver/history/${{ github.run_id }}
          retention-days: ${{ steps.report.outputs.history-days }}
          include-hidden-files: true
          overwrite: true
      - name: Save the history for a re-run
        if: always() && steps.report.outputs.history
        continue-on-error: true
        timeout-minutes: 2
        uses: actions/cache/save
        with:
          key: history-${{ env.CI_DRIVER_ID }}-${{ github.run_id }}-${{ github.run_attempt }}
          path: .ci-driver/history/${{ github.run_id }}
      - insert: keep-caches
      - insert: history-page
