version: 1
platforms:
  cpu: {runs-on: ubuntu-24.04}
folders:
  ccache: {env: CCACHE_DIR}
  models: {path: .cache/models, size: 8G}
caches:
  llvm: {path: llvm, platform: cpu, needs: ccache, stages: [run: ./build-llvm.sh]}
jobs:
  test: {needs: [llvm, ccache, models], stages: [run: make test]}
  lint: {stages: [run: make lint]}
