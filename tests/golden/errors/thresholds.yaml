version: 1
coverage: {lines: 80}
platforms:
  cpu: {runs-on: x}
recipes:
  suite: {stages: [recipe: pytest]}
jobs:
  test: {stages: [recipe: suite]}
