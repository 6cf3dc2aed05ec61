version: 2
nightly: [daily, "99 3 * * *", "*/30 3 1,15 JAN-MAR 1-5"]
platforms:
  cpu: {runs-on: [], gpus: 2, cost: cheap}
  amd: {runs-on: x, gpu: MI325, arch: x86}
caches:
  llvm: {path: ., stages: [run: make]}
wheels:
  iree: {requirements: a.txt, dir: wheels}
assets:
  model: {url: "ftp://example.invalid/a", sha256: abc}
jobs:
  test:
    needs: [llvm, iree, model]
    timeout: 90
    allow-failure: yes
    shards: 0
    secrets: inherit
    env: [A=1]
    permissions: {contents: all}
    stages:
      - make
      - run: [make]
      - {run: make, metrics: {size: {from: size, max: big}}}
