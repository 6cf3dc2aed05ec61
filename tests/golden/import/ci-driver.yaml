# What CI runs, and where. `ci-driver import` wrote this from the workflows in .github/workflows.
# Each `Note:` marks something that is not quite as it was.
version: 1

name: Driver CI

id: driver # It names the generated files; `ci` is taken by a workflow of your own.

driver: installed

nightly: "0 3 * * *"

params:
  depth: {default: quick, options: [quick, full]}
  flags: {default: "--fast"}
  verbose: {default: false}

# As in the old workflows, an input is empty unless the run was started by hand.
values:
  depth: >-
    ${{ case(github.event_name == 'workflow_dispatch' || params.depth != 'quick', params.depth,
    null) }}
  flags: >-
    ${{ case(github.event_name == 'workflow_dispatch' || params.flags != '--fast', params.flags,
    null) }}
  verbose: >-
    ${{ case(github.event_name == 'workflow_dispatch' || params.verbose != false, params.verbose,
    null) }}

platforms:
  cpu: {runs-on: ubuntu-24.04, vars: {runner: ubuntu-24.04}}
  mi325: {runs-on: linux-mi325, gpu: gfx942, vars: {runner: linux-mi325}}

# These passed none of the old workflows' path filters.
ignore: [docs/**, "!**.md{x,}"]

areas:
  ci: ["**", "!docs/**"]
  docs: ["**.md{x,}"]

folders:
  ccache: {path: .ccache}

caches:
  sdk:
    path: sdk
    salt: sdk-
    key: [src/gemm.c]
    env:
      X_PROJECT: gemm
      X_VERSION: "3.10"
    stages:
      - dir: src
        run: trace build-sdk && mkdir ../sdk && echo 7 > ../sdk/version

jobs:
  # ---- ci.yml: CI
  #
  # Works out what the other jobs are to do.
  # Note: 'trace large ${{ steps.small.outputs.size }}' reads `steps.small.outputs.size` from a
  # variable, so quotes and `$` in that value mean nothing to the shell.
  configure:
    platforms: [cpu]
    when: [presubmit, postsubmit]
    areas: [ci]
    reuse: false # Later jobs may count on what it does in the same run.
    env:
      X_PROJECT: gemm
      X_VERSION: "3.10"
    stages:
      - id: small
        dir: src
        run: trace small && echo size=64 >> "$GITHUB_OUTPUT"
      - id: large
        dir: src
        env: {SMALL_SIZE: "${{ steps.small.outputs.size }}"}
        run: |
          trace large ${SMALL_SIZE}
          echo size=128 >> "$GITHUB_OUTPUT"
          echo "words=-a -b" >> "$GITHUB_OUTPUT"
      - name: Set the outputs
        if: always()
        env:
          OUTPUT_1: ${{ steps.small.outputs.size }}
          OUTPUT_2: ${{ steps.large.outputs.size == 'never' }}
        run: |
          end=$(cat /proc/sys/kernel/random/uuid)
          printf "%s<<$end\n%s\n$end\n" size "${OUTPUT_1}" soak "${OUTPUT_2}" >> "$GITHUB_OUTPUT"

  # Build the kernels
  # Note: 'Compile' reads `needs.configure.outputs.words` from a variable, so quotes and `$` in that
  # value mean nothing to the shell.
  # Note: A `setup` step passes `steps.compiler.outputs.home` to all later steps. It is empty in a
  # local run.
  # Note: 'Compile' reads `env.COMPILER_HOME` from a variable, so quotes and `$` in that value mean
  # nothing to the shell.
  # Note: 'trace changed ${{ env.X_OUT }}' reads `env.X_OUT` from a variable, so quotes and `$` in
  # that value mean nothing to the shell.
  build:
    platforms: [cpu]
    when: [presubmit, postsubmit]
    areas: [ci]
    needs: [configure]
    reuse: false # Later jobs may count on what it does in the same run.
    outputs: [out]
    timeout: 10m
    secrets: [MODEL_TOKEN]
    env:
      X_PROJECT: gemm
      X_VERSION: "3.10"
      X_SIZE: ${{ needs.configure.outputs.size }}
      X_OUT: out
    setup:
      - uses: acme/setup-compiler@v1
        id: compiler
        with: {version: "3.10"}
        env:
          X_PROJECT: gemm
          X_VERSION: "3.10"
          X_SIZE: ${{ needs.configure.outputs.size }}
          X_OUT: out
      - name: Pass values to the stages
        env: {COMPILER_HOME: "${{ steps.compiler.outputs.home }}"}
        run: |
          end=$(cat /proc/sys/kernel/random/uuid)
          printf "%s<<$end\n%s\n$end\n" COMPILER_HOME "${COMPILER_HOME}" >> "$GITHUB_ENV"
    stages:
      - {recipe: prepare, with: {level: "2", mode: release}, id: stamp}
      # Without `shell`, a pipe hides a failure.
      - dir: src
        shell: bash -e {0}
        run: false | trace no-pipefail "$(set -o | grep pipefail)"
      - dir: src
        run: trace pipefail "$(set -o | grep pipefail)"
      - name: Compile
        env:
          X_TOKEN: ${{ secrets.MODEL_TOKEN }}
          X_STAMP: ${{ steps.stamp.outputs.text }}
          CONFIGURE_WORDS: ${{ needs.configure.outputs.words }}
        run: |
          trace compile ${CONFIGURE_WORDS} 'out' ${COMPILER_HOME}
          mkdir out && echo "tile $X_SIZE" > out/kernel
          echo X_OUT=changed >> "$GITHUB_ENV"
      - name: Read X_OUT
        id: variables
        run: |
          end=$(cat /proc/sys/kernel/random/uuid)
          printf "%s<<$end\n%s\n$end\n" X_OUT "${X_OUT}" >> "$GITHUB_OUTPUT"
      - if: steps.variables.outputs.X_OUT == 'changed'
        dir: src
        run: trace changed ${X_OUT}
    after:
      - uses: actions/upload-artifact@v4
        with: {name: kernels, path: out}

  # Note: On mi325 it sees one GPU. If it used more, set that platform's `gpus`.
  # Note: Its cache of `.ccache` is a lasting folder. That has no key, and holds 5G.
  test:
    platforms:
      cpu: {matrix: {mode: [eager]}}
      mi325:
        matrix:
          include:
            - {name: eager, mode: eager}
            - {name: jit, mode: jit, flags: "-O2 -g"}
    when: [presubmit, postsubmit]
    areas: [ci]
    needs: [build, ccache]
    env:
      X_PROJECT: gemm
      X_VERSION: "3.10"
      X_GPU: ${{ platform.name == 'mi325' }}
    stages:
      - name: Take the files of build
        run: |
          mkdir -p "received"
          if [ -d out ]; then cp -a out/. "received"; else cp -a out "received"; fi
      - {recipe: prepare, with: {level: "2", mode: debug}}
      - dir: src
        run: trace test ${{ matrix.mode }} ${{ matrix.flags }} "$(cat ../received/kernel)" ${{ platform.vars.runner }}
      - if: platform.name == 'mi325' && github.event_name != 'pull_request'
        dir: src
        run: trace slow-test ${{ matrix.mode }}
      - id: flaky
        dir: src
        allow-failure: true
        run: trace flaky && false
      - if: steps.flaky.outcome == 'failure'
        dir: src
        run: trace excused
      - if: failure()
        dir: src
        run: trace never
      - if: always()
        dir: src
        run: trace clean-up

  # Note: `sdk` is a cache, which a cell of its own builds. Its key covers its commands too, and an
  # older entry is never a start.
  # Note: 'trace inputs "${{ inputs.depth }}" ${{ inputs...' reads `values.flags` from a variable,
  # so quotes and `$` in that value mean nothing to the shell.
  inputs:
    platforms: [cpu]
    when: [presubmit, postsubmit]
    areas: [ci]
    needs: [sdk]
    env:
      X_PROJECT: gemm
      X_VERSION: "3.10"
    stages:
      - dir: src
        env: {INPUT_FLAGS: "${{ values.flags }}"}
        run: trace inputs "${{ values.depth }}" ${INPUT_FLAGS} "${{ values.verbose }}" "${{ params.depth }}" "$(cat ../sdk/version)"
      - if: params.verbose
        dir: src
        run: trace verbose
      - dir: src
        env:
          HEAD_REF: ${{ github.head_ref }}
          PULL_REQUEST_TITLE: ${{ github.event.pull_request.title }}
        run: trace event ${{ github.event_name }} "${HEAD_REF}" ''"${PULL_REQUEST_TITLE}"'' inputs

  after-merge:
    platforms: [cpu]
    when: postsubmit
    if: github.event_name != 'workflow_dispatch'
    areas: [ci]
    reuse: false # No fingerprint covers what `acme/announce` reads.
    env:
      X_PROJECT: gemm
      X_VERSION: "3.10"
    stages:
      - id: measure
        dir: src
        run: trace measure && echo rate=410 >> "$GITHUB_OUTPUT"
      - name: Set the outputs
        if: always()
        env:
          OUTPUT_1: ${{ steps.measure.outcome }}
        run: |
          end=$(cat /proc/sys/kernel/random/uuid)
          printf "%s<<$end\n%s\n$end\n" measure-outcome "${OUTPUT_1}" >> "$GITHUB_OUTPUT"
    after:
      - uses: acme/announce@v1
        with:
          text: ${{ steps.ci-driver.outputs.rate }} ${{ steps.ci-driver.outputs.measure-outcome }}
        env: {X_PROJECT: gemm, X_VERSION: "3.10"}

  # Note: Its `if` reads another job, so it is on its stages. The job takes a runner even if they
  # are skipped.
  soak:
    platforms: [cpu]
    when: [presubmit, postsubmit]
    areas: [ci]
    needs: [configure]
    env:
      X_PROJECT: gemm
      X_VERSION: "3.10"
    setup:
      - if: needs.configure.outputs.soak == 'true'
        uses: acme/setup-compiler@v1
        env: {X_PROJECT: gemm, X_VERSION: "3.10"}
    stages:
      - if: needs.configure.outputs.soak == 'true'
        dir: src
        run: trace never

  # An action that nothing is known of stands between its scripts.
  # Note: It is kept whole, because `acme/announce` must run between two of its scripts.
  mixed:
    workflow: kept-mixed.yml
    when: [presubmit, postsubmit]
    areas: [ci]
    needs: [configure, build]
    with:
      configure-size: ${{ needs.configure.outputs.size }}
      depth: ${{ values.depth }}
    secrets: [MODEL_TOKEN]

  # Note: Its `if` reads another job, so it is on its stages. The job takes a runner even if they
  # are skipped.
  bisect:
    platforms: [cpu]
    when: [presubmit, postsubmit]
    areas: [ci]
    needs: [mixed, configure]
    env:
      X_PROJECT: gemm
      X_VERSION: "3.10"
    setup:
      - name: Tell the stages whether to run
        if: "!(needs.configure.outputs.size == 64 && needs.mixed.outputs.verdict == 'bad')"
        run: echo JOB_IS_SKIPPED=true >> "$GITHUB_ENV"
    stages:
      - name: Read JOB_IS_SKIPPED
        id: condition
        run: echo "skipped=$JOB_IS_SKIPPED" >> "$GITHUB_OUTPUT"
      - if: "!steps.condition.outputs.skipped"
        dir: src
        run: trace never

  # Note: A `setup` step passes `needs.mixed.outputs.verdict` to all later steps. It is empty in a
  # local run.
  # Note: Its `if` reads another job, so it is on its stages. The job takes a runner even if they
  # are skipped.
  ci-packages:
    platforms: [cpu]
    when: [presubmit, postsubmit]
    areas: [ci]
    needs: [mixed, configure]
    reuse: false # Its stages take values that only GitHub knows.
    secrets: [MODEL_TOKEN]
    env:
      X_FORMAT: wheel
    setup:
      - name: Tell the stages whether to run
        if: "!(needs.configure.outputs.size == 64 && needs.mixed.outputs.verdict == 'good')"
        run: echo JOB_IS_SKIPPED=true >> "$GITHUB_ENV"
      - name: Pass values to the stages
        if: needs.configure.outputs.size == 64 && needs.mixed.outputs.verdict == 'good'
        env: {MIXED_VERDICT: "${{ needs.mixed.outputs.verdict }}"}
        run: |
          end=$(cat /proc/sys/kernel/random/uuid)
          printf "%s<<$end\n%s\n$end\n" MIXED_VERDICT "${MIXED_VERDICT}" >> "$GITHUB_ENV"
    stages:
      - name: Read JOB_IS_SKIPPED
        id: condition
        run: echo "skipped=$JOB_IS_SKIPPED" >> "$GITHUB_OUTPUT"
      - {if: "!steps.condition.outputs.skipped", recipe: package, with: {format: wheel}}

  # ---- docs.yml: Docs
  #
  # Note: It has no `fail-fast` now: a cell that fails cancels no other.
  docs-packages:
    platforms: [cpu]
    matrix: {format: [html, pdf]}
    when: [presubmit, nightly]
    areas: [docs]
    env:
      X_FORMAT: ${{ matrix.format }}
    stages:
      - {recipe: package-2, with: {verdict: none}}

recipes:
  # From .github/actions/prepare
  prepare:
    inputs: {level: "", mode: ""}
    stages:
      - run: trace prepare ${{ inputs.mode }} -O${{ inputs.level }} && echo "X_MODE=${{ inputs.mode }}" >> "$GITHUB_ENV"
      - shell: sh
        run: echo "text=$X_MODE-1" >> "$GITHUB_OUTPUT"

  # From .github/workflows/package.yml
  package:
    inputs: {format: ""}
    stages:
      - run: trace pack ${{ inputs.format }} "${MIXED_VERDICT}"
      - if: github.event_name == 'push'
        env: {X_TOKEN: "${{ secrets.MODEL_TOKEN }}"}
        run: trace sign

  # From .github/workflows/package.yml
  package-2:
    inputs: {verdict: ""}
    stages:
      - run: trace pack ${{ matrix.format }} "${{ inputs.verdict }}"

# workflow     converted  kept  left  the file
# ci.yml       8          1     -     can go
# docs.yml     1          -     -     can go
# package.yml  1          -     -     can go
# The gate or the plan replaces summary.
