version: 1
platforms: {cpu: {runs-on: x}}
jobs:
  test:
    stages:
      - {recipe: pytest, reuse-tests: true}
      - {recipe: pytest, reuse-tests: {select: --quick}}
      - {recipe: pytest, reuse-tests: {cover: src}}
      - {recipe: pytest, reuse-tests: {keys: [a, b]}}
      - {recipe: pytest, reuse-tests: {covers: "${{ tier }}", select: "${{ workspace }}"}}
      - {run: make, prepares: yes}
