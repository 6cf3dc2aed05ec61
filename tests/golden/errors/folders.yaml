version: 1
platforms:
  cpu: {runs-on: ubuntu-24.04}
folders:
  ccache: {env: CCACHE_DIR, size: 5}
  other: {env: [CCACHE_DIR, PATH, 2FAST], size: 1T}
  hub: {path: ~/.cache/huggingface}
  pip: {path: "${{ workspace }}/pip"}
  objects: {path: build/objects}
  models: {path: llvm}
  nested: {path: llvm/models}
  sources: {path: ../src}
  build: {env: BUILD_DIR}
  idle: {paths: idle}
caches:
  llvm: {path: llvm/install, platform: cpu, stages: [run: make]}
jobs:
  build:
    needs: [ccache, other, hub, pip, objects, models, nested, sources, llvm]
    outputs: b*/objects/*.o
    stages: [run: "ls ${{ needs.idle.path }}"]
  test:
    needs: [ccache, cache]
    env: {CCACHE_DIR: /tmp/ccache}
    stages: [run: make]
  docs: {workflow: o/r/.github/workflows/docs.yml@v1, needs: ccache}
