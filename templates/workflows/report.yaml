# The skeleton of ID-report.yml. A pull request from a fork, or Dependabot's, has no token to comment
# with. This runs the default branch's files alone, and reads what the run uploaded as data.
name:
on:
  workflow_run:
    workflows:
    types: completed # zizmor: ignore[dangerous-triggers] it runs none of the pull request's code
permissions: {}
env:
jobs:
  comment:
    name: comment
    if: >-
      github.event.workflow_run.event == 'pull_request' &&
      github.event.workflow_run.conclusion != 'action_required' &&
      (github.event.workflow_run.head_repository.full_name != github.repository ||
      startsWith(github.event.workflow_run.head_branch, 'dependabot/'))
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      actions: read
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
        continue-on-error: true # without one, the comment says that the planner failed
        uses: actions/download-artifact
        with:
          name: ${{ env.CI_DRIVER_ID }}-plan
          path: ${{ runner.temp }}/plan
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - name: Download the results
        uses: actions/download-artifact
        with:
          pattern: ${{ env.CI_DRIVER_ID }}-results
          path: ${{ runner.temp }}/results
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - name: Report
        env:
          GITHUB_TOKEN: ${{ github.token }}
        shell: bash
        run: |
          # A red gate is the other run's failure, and not this one's.
          ci-driver report --post --plan "$RUNNER_TEMP/plan/plan.json" --results "$RUNNER_TEMP/results" || (($? == 1))
