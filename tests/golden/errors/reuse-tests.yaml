version: 1
platforms: {cpu: {runs-on: x}}
caches:
  tools:
    path: tools
    stages: [{run: make, each: [a], reuse-tests: {covers: src}}]
jobs:
  build:
    outputs: out
    needs: tools
    stages: [{run: make, each: [a], reuse-tests: {covers: src}}]
  alone:
    stages: [{recipe: pytest, reuse-tests: {keys: out/keys}}]
  test:
    needs: build
    stages:
      - {recipe: pytest, reuse-tests: {keys: output/keys}}
      - {recipe: pytest, reuse-tests: {keys: ../keys}}
      - {recipe: pytest, reuse-tests: {covers: "src/[", traces: "!src"}}
      - {recipe: ctest, reuse-tests: {traces: src}}
      - {recipe: pytest, each: [a], reuse-tests: {traces: src}}
      - {recipe: pytest, prepares: true, reuse-tests: {traces: src}}
      - {recipe: pytest, allow-failure: true, reuse-tests: {traces: src}}
      - {run: make test, reuse-tests: {covers: src}}
  sharded:
    needs: build
    shards: 2
    env:
      GTEST_SHARD_INDEX: ${{ shard.index }}
    stages:
      - {recipe: lit, reuse-tests: {keys: out/keys}}
      - {recipe: lit, each: [a], reuse-tests: {covers: src}}
      - run: ./suite --part ${{ shard.index }}
        reuse-tests: {keys: out/keys}
