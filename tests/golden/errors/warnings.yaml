version: 1
store: s3://bucket/prefix
platforms:
  cpu: {runs-on: x, tags: fast}
  spare: {runs-on: x}
areas:
  source: [src/**, lib/**]
  unused: [src/*.c]
wheels:
  iree: {requirements: requirements.txt}
caches:
  tools: {path: tools, stages: [run: cc src/main.c]}
jobs:
  test:
    platforms: cpu
    areas: source
    needs: tools
    setup: [uses: someone/tool@v1]
    stages: [run: make]
  typos:
    platforms: cpu
    matrix: {mode: [debug, release], lto: [true, false]}
    shards: 2
    stages:
      - {if: matrix.mode == 'relaese' || matrix.lto == 'true', run: make, coverage: a.lcov}
      - {if: "'gfx942' != platform.gpu && contains(platform.tags, 'fats')", run: make}
      - if: matrix.mode == 'DEBUG' && matrix.mode != '' && contains(platform.name, 'pu')
        run: echo ${{ contains(platform.tags, 'fast') }}
  sharded:
    platforms: cpu
    shards: 2
    stages: [{if: shard.index == 1, run: make}]
coverage: {lines: 0.8, branches: 0.5%}
driver: {file: bin/ci-driver}
