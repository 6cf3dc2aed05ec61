name: CI

on:
  pull_request:
    paths-ignore: ["docs/**"]
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      depth: {type: choice, options: [quick, full], default: quick}
      flags: {type: string, default: --fast}
      verbose: {type: boolean, default: false}

env:
  X_PROJECT: gemm
  X_VERSION: "3.10"

defaults:
  run:
    working-directory: src

jobs:
  # Works out what the other jobs are to do.
  configure:
    runs-on: ubuntu-24.04
    outputs:
      size: ${{ steps.small.outputs.size }}
      words: ${{ steps.large.outputs.words }}
      soak: ${{ steps.large.outputs.size == 'never' }}
    steps:
      - uses: actions/checkout@v4
      - id: small
        run: trace small && echo size=64 >> "$GITHUB_OUTPUT"
      - id: large
        run: |
          trace large ${{ steps.small.outputs.size }}
          echo size=128 >> "$GITHUB_OUTPUT"
          echo "words=-a -b" >> "$GITHUB_OUTPUT"

  build:
    name: Build the kernels
    runs-on: ubuntu-24.04
    needs: configure
    timeout-minutes: 10
    env:
      X_SIZE: ${{ needs.configure.outputs.size }}
      X_OUT: out
    steps:
      - uses: actions/checkout@v4
      - uses: acme/setup-compiler@v1
        id: compiler
        with:
          version: ${{ env.X_VERSION }}
      - uses: ./.github/actions/prepare
        id: prepare
        with: {mode: release}
      # Without `shell`, a pipe hides a failure.
      - run: false | trace no-pipefail "$(set -o | grep pipefail)"
      - shell: bash
        run: trace pipefail "$(set -o | grep pipefail)"
      - name: Compile
        working-directory: .
        env:
          X_TOKEN: ${{ secrets.MODEL_TOKEN }}
          X_STAMP: ${{ steps.prepare.outputs.stamp }}
        run: |
          trace compile ${{ needs.configure.outputs.words }} '${{ env.X_OUT }}' ${{ steps.compiler.outputs.home }}
          mkdir ${{ env.X_OUT }} && echo "tile $X_SIZE" > out/kernel
          echo X_OUT=changed >> "$GITHUB_ENV"
      - if: env.X_OUT == 'changed'
        run: trace changed ${{ env.X_OUT }}
      - uses: actions/upload-artifact@v4
        with: {name: kernels, path: out}

  test:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, linux-mi325]
        mode: [eager, jit]
        exclude:
          - {runner: ubuntu-24.04, mode: jit}
        include:
          - {mode: jit, flags: -O2 -g}
    runs-on: ${{ matrix.runner }}
    env:
      X_GPU: ${{ contains(matrix.runner, 'mi325') }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with: {path: .ccache, key: ccache}
      - uses: actions/download-artifact@v4
        with: {name: kernels, path: received}
      - uses: ./.github/actions/prepare
        with: {mode: debug}
      - run: trace test ${{ matrix.mode }} ${{ matrix.flags }} "$(cat ../received/kernel)" ${{ matrix.runner }}
      - if: env.X_GPU == 'true' && github.event_name != 'pull_request'
        run: trace slow-test ${{ matrix.mode }}
      - id: flaky
        continue-on-error: true
        run: trace flaky && false
      - if: steps.flaky.outcome == 'failure'
        run: trace excused
      - if: failure()
        run: trace never
      - if: always()
        run: trace clean-up

  inputs:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        id: sdk
        with:
          path: sdk
          key: sdk-${{ hashFiles('src/gemm.c') }}
      - if: steps.sdk.outputs.cache-hit != 'true'
        run: trace build-sdk && mkdir ../sdk && echo 7 > ../sdk/version
      - run: trace inputs "${{ inputs.depth }}" ${{ inputs.flags }} "${{ inputs.verbose }}" "${{ inputs.depth || 'quick' }}" "$(cat ../sdk/version)"
      - if: inputs.verbose
        run: trace verbose
      - run: trace event ${{ github.event_name }} "${{ github.head_ref }}" '${{ github.event.pull_request.title }}' ${{ github.job }}

  after-merge:
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - id: measure
        run: trace measure && echo rate=410 >> "$GITHUB_OUTPUT"
      - uses: acme/announce@v1
        with:
          text: ${{ steps.measure.outputs.rate }} ${{ steps.measure.outcome }}

  soak:
    needs: configure
    if: needs.configure.outputs.soak == 'true'
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: acme/setup-compiler@v1
      - run: trace never

  # An action that nothing is known of stands between its scripts.
  mixed:
    needs: [configure, build]
    if: needs.configure.outputs.size == 64
    runs-on: ubuntu-24.04
    outputs:
      verdict: ${{ steps.second.outputs.verdict }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {name: kernels, path: from-build}
      - run: trace first ${{ needs.configure.outputs.size }} "$(cat ../from-build/kernel)" "${{ inputs.depth }}"
      - uses: acme/announce@v1
        with: {text: between}
      - id: second
        env:
          X_TOKEN: ${{ secrets.MODEL_TOKEN }}
        run: trace second && echo verdict=good >> "$GITHUB_OUTPUT"

  bisect:
    needs: mixed
    if: needs.mixed.outputs.verdict == 'bad'
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: trace never

  packages:
    needs: mixed
    if: needs.mixed.outputs.verdict == 'good'
    uses: ./.github/workflows/package.yml
    with:
      format: wheel
      verdict: ${{ needs.mixed.outputs.verdict }}
      sign: ${{ github.event_name == 'push' }}
    secrets:
      key: ${{ secrets.MODEL_TOKEN }}

  summary:
    needs: [build, test, inputs, packages]
    if: always()
    runs-on: ubuntu-24.04
    steps:
      - working-directory: .
        run: test "${{ contains(needs.*.result, 'failure') }}" = false
