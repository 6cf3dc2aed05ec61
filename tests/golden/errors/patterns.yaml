version: 1
platforms: {cpu: {runs-on: x}}
ignore: ["!src/**"]
areas:
  source: ["src/[a-", "src/{a,b", ../src, 'src\main.c']
  rest:
    - "**"
    - !src/**
jobs:
  test:
    areas: [source, rest]
    stages:
      - {each: "tests/[z-a]*", run: make}
      - {run: make, metrics: {speed: {from: output, regex: "(\\d+"}}}
rules:
  - {if: "matches(pr.title, 'bump(llvm')", add: all}
