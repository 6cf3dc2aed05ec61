# `ci-driver import` kept this from .github/workflows/ci.yml.
# The job `mixed` of .github/ci-driver.yaml calls it. You can edit it.

name: mixed

on:
  workflow_call:
    inputs:
      configure-size: {type: string}
      depth: {type: string}
    secrets:
      MODEL_TOKEN: {required: false}
    outputs:
      verdict:
        value: ${{ jobs.mixed.outputs.verdict }}

jobs:
  # An action that nothing is known of stands between its scripts.
  mixed:
    if: inputs.configure-size == 64
    runs-on: ubuntu-24.04
    outputs:
      verdict: ${{ steps.second.outputs.verdict }}
    env:
      X_PROJECT: gemm
      X_VERSION: "3.10"
    defaults:
      run:
        working-directory: src
    steps:
      - uses: actions/checkout@v4

      - uses: actions/download-artifact@v4
        with:
          name: kernels
          path: from-build

      - run: trace first ${{ inputs.configure-size }} "$(cat ../from-build/kernel)" "${{ inputs.depth }}"

      - uses: acme/announce@v1
        with:
          text: between

      - id: second
        env:
          X_TOKEN: ${{ secrets.MODEL_TOKEN }}
        run: trace second && echo verdict=good >> "$GITHUB_OUTPUT"

  # The gate expects each call that it planned to run a job.
  called:
    runs-on: ubuntu-24.04
    steps:
      - run: exit 0
