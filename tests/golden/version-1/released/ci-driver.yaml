version: 1
platforms: {cpu: {runs-on: ubuntu-24.04}}
caches:
  tool: {path: tool, key: pin, stages: [run: mkdir tool; echo $BUILDER > tool/builder]}
jobs:
  test:
    platforms: cpu
    needs: tool
    stages: [{each: [one, two], run: cat tool/builder}]
