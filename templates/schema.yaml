# The matrix's JSON Schema, for editors. A test holds each map's keys to those that the loader takes.
$schema: http://json-schema.org/draft-07/schema#
title: ci-driver matrix

shapes: # Left out of what `schema` prints.
  - &text {type: [string, number, boolean]}
  - &texts {type: [string, number, boolean, array, "null"], items: *text}
  - &count {type: [integer, string]}
  - &flag {type: boolean}
  - &duration {type: string, pattern: '^([0-9.]+[smhd])+$'}
  - &expression {type: string, pattern: '\$\{\{'}
  - &map {type: [object, "null"], additionalProperties: *text}
  - &closed {type: object, additionalProperties: false}
  - &tier {enum: [presubmit, postsubmit, nightly]}
  - &when {anyOf: [{enum: [presubmit, postsubmit, nightly, git-tag]}, {type: string}]}
  - &runs-on {type: [string, array, object]}
  - &steps {type: [array, object], items: {type: object}}
  - &stages {anyOf: [{$ref: "#/definitions/stage"}, {type: array, items: {$ref: "#/definitions/stage"}}], description: What it runs.}
  - &work
    stages: *stages
    needs: {<<: *texts, description: "Jobs, caches, wheel sets and assets."}
    env: {<<: *map, description: Its variables.}
    setup: {<<: *steps, description: Actions steps before the stages.}
    timeout: {<<: *duration, description: "For the whole cell, as 90s, 30m or 4h."}
    not-inputs: {<<: *texts, description: Files that it opens but that cannot change its outcome.}
    checkout:
      <<: *closed
      properties:
        depth: {<<: *count, description: 0 is all of the history.}
        submodules: {enum: [true, false, recursive]}
        lfs: *flag
  - &settings
    <<: *work
    matrix: {type: object, description: "The values of each axis, `exclude` and `include`."}
    if: {<<: *text, description: Leaves out the cells for which it is false.}
    waits-for: {<<: *texts, description: "Selectors. It starts after those, if they run, and only if they pass."}
    if-needs: {enum: [passed, failed, any], description: When it follows its needs; by default passed.}
    timeout: {anyOf: [*duration, *expression], description: "For the whole cell, as 90s, 30m or 4h."}
    when: {anyOf: [*when, {type: array, items: *when}], description: "Its tiers, schedules, or git-tag; [] runs it only when asked for."}
    tags: {<<: *texts, description: Names for groups of jobs.}
    areas: {<<: *texts, description: What it reads; by default the whole repository.}
    outputs: {<<: *texts, description: What it makes for the cells that need it.}
    shards: {<<: *count, description: Splits it into this many cells.}
    allow-failure: {anyOf: [*flag, *expression], description: A failure leaves the gate green.}
    reuse: {anyOf: [*flag, *tier, {type: array, items: *tier}], description: The tiers in which an earlier pass stands; by default presubmit.}
    secrets: {<<: *texts, description: "The secrets that its stages see, or that an env reads as secrets.NAME."}
    environment: {<<: *text, description: The GitHub environment that it runs in.}
    permissions: {type: object, additionalProperties: {enum: [read, write, none]}, description: For its token.}
    runs-on: {<<: *runs-on, description: Replaces the platform's labels.}
    after: {<<: *steps, description: Actions steps after the stages.}

<<: *closed
required: [version, platforms, jobs]
properties:
  version: {enum: [1, "1"]}
  name: {<<: *text, description: The workflow's name.}
  id: {<<: *text, description: "Names the generated files, the check and the comments."}
  branches: {<<: *texts, description: Pushes to these run postsubmit.}
  git-tags: {<<: *texts, description: "Pushes of these tags run postsubmit, and the jobs whose `when` has git-tag."}
  nightly: {anyOf: [*texts, {type: object, additionalProperties: *texts}], description: "Cron schedules, or a map from names to them."}
  params:
    type: [object, "null"]
    description: The inputs of a manual run, for params.NAME.
    additionalProperties:
      <<: *closed
      type: [object, "null"]
      properties:
        default: {type: [string, number, boolean, "null"], description: true or false makes it a boolean.}
        options: {<<: *texts, description: Its only values. Without them it is free text.}
        description: *text
  values: {<<: *map, description: "Named expressions, for values.NAME."}
  driver:
    description: How runners get ci-driver.
    anyOf:
      - const: installed
      - <<: *closed
        properties:
          file: {<<: *text, description: The binary's path in this repository.}
          url: {<<: *text, description: Where to download the binary.}
          sha256: {<<: *text, description: The digest of what `url` has.}
          pip: {<<: *text, description: A pinned requirement.}
          git: {<<: *text, description: A repository to build it from.}
          ref: {<<: *text, description: "A commit, tag or branch of `git`."}
          runs-on: {<<: *runs-on, description: The runner of the plan and gate jobs.}
  actions: {<<: *map, description: The commit to pin each action to.}
  store: {<<: *text, description: "github, s3://BUCKET/PREFIX, an https:// URL, or a folder."}
  reuse-for: {<<: *duration, description: How long a pass may be reused; by default 7d.}
  keep-history: {<<: *duration, description: How long the record of an attempt is kept; by default 90d.}
  coverage:
    <<: *closed
    description: The least percentages that the gate takes.
    properties: {lines: *text, functions: *text, branches: *text, changed-lines: *text}
  quarantine:
    description: Tests whose failures do not fail their stage, until a date.
    anyOf:
      - &quarantined
        <<: *closed
        required: [tests, reason, until]
        properties: {tests: *texts, platforms: *texts, reason: *text, until: *text}
      - {type: [array, "null"], items: *quarantined}
  trailers: {<<: *closed, properties: {unknown: {enum: [error, warn]}}}
  block-merge:
    description: Which exclusions keep the gate red.
    anyOf: [&exclusion {enum: [rules, trailers, disabled]}, {type: array, items: *exclusion}]
  env: {<<: *map, description: Variables for every job.}
  ignore: {<<: *texts, description: Files that no job reads.}
  areas: {type: [object, "null"], additionalProperties: *texts, description: Named sets of paths.}
  platforms:
    type: object
    description: Kinds of runner.
    additionalProperties:
      <<: *closed
      required: [runs-on]
      properties:
        runs-on: {<<: *runs-on, description: Its labels.}
        gpu: {type: [string, "null"], description: "The target, as gfx942 or sm_90; or a family, as gfx110X."}
        gpus:
          anyOf: [*count, {const: unmanaged}]
          description: How many a cell gets. Without gpu, unmanaged lets stages see the machine's GPUs.
        gpu-memory: {<<: *text, description: "What must be free on each, as 16G."}
        arch: {enum: [x86_64, aarch64, arm64, riscv64, ppc64le, s390x]}
        tags: {<<: *texts, description: Names for groups of platforms.}
        vars: {<<: *map, description: For platform.vars.NAME.}
        env: {<<: *map, description: Variables for its jobs.}
        container: {type: [string, object], description: "An image, or GitHub's container map."}
        setup: {<<: *steps, description: Actions steps before those of each job.}
        disabled: {<<: *text, description: Why its cells are left untested.}
        cost: {<<: *text, description: The relative price of a minute.}
  caches:
    type: [object, "null"]
    description: Folders that are built once for each key.
    additionalProperties:
      <<: *closed
      required: [path, stages]
      properties:
        <<: *work
        path: {<<: *text, description: The folder.}
        key: {<<: *texts, description: The files that it is built from.}
        salt: {<<: *text, description: Change it to force a rebuild.}
        platform: {<<: *texts, description: Where a miss is built.}
  wheels:
    type: [object, "null"]
    description: Sets of Python packages.
    additionalProperties:
      <<: *closed
      properties:
        packages: {<<: *texts, description: Install only these.}
        python: {<<: *text, description: "A version, or a program."}
        job: {<<: *text, description: The job whose outputs have them.}
        requirements: {<<: *texts, description: Requirements files.}
        dir: {<<: *text, description: The folder that has them.}
        github:
          <<: *closed
          description: An artifact of another workflow.
          required: [workflow, artifact]
          properties:
            repo: {<<: *text, description: OWNER/NAME; by default this one.}
            workflow: {<<: *text, description: Its file's name.}
            artifact: *text
            ref: {<<: *text, description: "A branch, a commit or a run's id."}
  assets:
    type: [object, "null"]
    description: Files to download, and checkouts of other repositories.
    additionalProperties:
      <<: *closed
      oneOf: [{required: [url, sha256]}, {required: [git, ref]}]
      properties:
        url: {<<: *texts, description: "One URL, or mirrors."}
        sha256: *text
        made-by: {<<: *text, description: How to make it again.}
        git: {<<: *texts, description: "OWNER/NAME, a URL or a path; or mirrors."}
        ref: {<<: *text, description: A full commit id.}
        lfs: {<<: *flag, description: Fetch the files that are in Git LFS.}
        submodules: {enum: [true, false, recursive]}
  folders:
    type: [object, "null"]
    description: Folders that last between runs, for data that its tool checks by itself.
    additionalProperties:
      <<: *closed
      type: [object, "null"]
      properties:
        env: {<<: *texts, description: "The variables that get its place, as CCACHE_DIR."}
        path: {<<: *text, description: Where it appears in the workspace.}
        size: {<<: *text, description: The most that it keeps. The default is 5G.}
  recipes:
    type: [object, "null"]
    description: Named lists of stages.
    additionalProperties:
      <<: *closed
      properties:
        inputs: {type: [object, "null"], description: Each with its default; null means required.}
        commit-files: {<<: *texts, description: The inputs that name a file which pins a commit.}
        stages: *stages
  jobs:
    type: object
    additionalProperties:
      <<: *closed
      properties:
        <<: *settings
        platforms:
          description: Platforms or tags; or a map from them to overrides.
          type: [string, array, object]
          additionalProperties: {<<: *closed, type: [object, "null"], properties: *settings}
        workflow: {<<: *text, description: An existing reusable workflow to call instead.}
        with: {type: [object, "null"], description: That workflow's inputs.}
  rules:
    type: [array, object, "null"]
    description: Applied in order to a pull request's plan.
    items:
      <<: *closed
      properties:
        name: *text
        if: {<<: *text, description: "Over pr, changed, tier, params and github."}
        paths: {<<: *texts, description: It fires only if one of these changed.}
        add: {<<: *texts, description: Selectors.}
        remove: {<<: *texts, description: Selectors.}

definitions:
  stage:
    <<: *closed
    properties:
      name: *text
      id: {<<: *text, description: Names it in steps.ID.}
      run: {<<: *text, description: A script.}
      recipe: {<<: *text, description: A recipe to run instead.}
      with: {type: [object, "null"], description: The recipe's inputs.}
      if: {<<: *text, description: A condition.}
      each: {type: [string, array, object], description: "Runs it for each value or file, side by side."}
      env: *map
      dir: *text
      shell: {<<: *text, description: "bash, sh, python, or a command with {0}."}
      timeout: *duration
      idle-timeout: {<<: *duration, description: A limit on its silence.}
      retries: *count
      allow-failure: *flag
      junit: {<<: *texts, description: Reports that it must write.}
      min-tests: {<<: *count, description: How many tests must really run.}
      coverage: {<<: *texts, description: LCOV or Cobertura files that it must write.}
      prepares: {<<: *flag, description: It only sets up for later stages.}
      reuse-tests:
        <<: *closed
        description: Runs only the tests whose own inputs changed.
        properties:
          covers: {<<: *texts, description: Files that matter to a test only through its own key.}
          keys: {<<: *text, description: A file among the needs' outputs that lists the tests.}
          traces: {<<: *texts, description: Python files that count function by function.}
          select: {<<: *texts, description: Arguments that only choose tests.}
      metrics:
        type: [object, "null"]
        additionalProperties:
          <<: *closed
          properties:
            from: {enum: [time, size, output, benchmark]}
            file: *text
            regex: *text
            benchmark: *text
            field: *text
            unit: *text
            min: &limit {type: [string, number, object], description: "A number, or one for each platform or tag."}
            max: *limit
            better: {enum: [higher, lower]}
            max-regression: {type: [string, object], description: "A percentage such as 5%, or one for each platform or tag."}
