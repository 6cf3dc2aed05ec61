# Every key that shapes a workflow.
version: 1
name: Everything
id: all-keys
branches: [main, "release/*"]
nightly: 0 3 * * *
store: s3://bucket/ci
driver:
  url: https://example.invalid/ci-driver
  sha256: 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
  runs-on: [self-hosted, planner]
actions:
  actions/checkout: de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2

platforms:
  cpu: {runs-on: ubuntu-24.04, vars: {python: 3.10}}
  amd:
    runs-on: {group: gpus, labels: mi325}
    gpu: gfx942
    vars: {python: 3.12}
    container: example.invalid/rocm@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
    setup:
      - run: echo "${{ platform.name }} has ${{ platform.gpus }} ${{ platform.gpu }}"
  nvidia:
    runs-on: h100
    gpu: sm_90
    vars: {python: 3.12}
    container:
      image: example.invalid/cuda@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
      options: --ipc host

caches:
  tools: {path: tools, key: tools.txt, stages: [run: make tools]}

jobs:
  build:
    platforms: cpu
    matrix: {mode: [debug, release]}
    outputs: ["out/${{ matrix.mode }}"]
    stages: [run: make]

  test:
    platforms: [cpu, gpu]
    matrix: {mode: [debug, release]}
    needs: [tools, "build@cpu/mode=${{ matrix.mode }}"]
    secrets: [MODEL_TOKEN]
    environment: models
    permissions: {packages: read}
    setup:
      - uses: actions/setup-python
        with: {python-version: "${{ platform.vars.python }}", check-latest: false}
      - name: Only some
        if: platform.gpu && tier != 'presubmit' && github.event_name != 'schedule'
        run: |
          echo ${{ matrix.mode }} "in ${{ tier }}" 'as ${{ matrix.mode }} too'
      - {if: "!platform.gpu", run: echo no GPU}
    after:
      - if: failure()
        env: {HOOK: "${{ secrets.CHAT_HOOK }}"}
        run: curl "$HOOK"
    stages: [run: make test]

  docs:
    workflow: docs.yml
    needs: [build]
    with: {publish: "${{ tier == 'postsubmit' }}", version: 3.10, draft: false}
    permissions: {pages: write}
