version: 1
store: s3://bucket/prefix
platforms:
  cpu: {runs-on: x}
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
