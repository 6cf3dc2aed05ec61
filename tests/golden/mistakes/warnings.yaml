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
jobs:
  test:
    platforms: cpu
    areas: source
    setup: [uses: someone/tool@v1]
    stages: [run: make]
