name: Prepare
description: Sets the build mode
inputs:
  mode: {description: The build mode, required: true}
  level: {description: How much to optimise, default: "2"}
outputs:
  stamp:
    description: Names the build
    value: ${{ steps.stamp.outputs.text }}
runs:
  using: composite
  steps:
    - shell: bash
      run: trace prepare ${{ inputs.mode }} -O${{ inputs.level }} && echo "X_MODE=${{ inputs.mode }}" >> "$GITHUB_ENV"
    - id: stamp
      shell: sh
      run: echo "text=$X_MODE-1" >> "$GITHUB_OUTPUT"
