on:
  workflow_call:
    inputs:
      format: {type: string, required: true}
      verdict: {type: string, default: none}
      sign: {type: boolean, default: false}
    secrets:
      key: {required: false}

env:
  X_FORMAT: ${{ inputs.format }}

jobs:
  pack:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: trace pack ${{ inputs.format }} "${{ inputs.verdict }}"
      - if: inputs.sign
        env:
          X_TOKEN: ${{ secrets.key }}
        run: trace sign
