name: Stands in for actions/cache/save
inputs: {key: {}, path: {}}
runs:
  using: composite
  steps:
    - shell: bash
      env: {KEY: "${{ inputs.key }}", PATHS: "${{ inputs.path }}"}
      run: tar --create --file "$RIG_STORE/$KEY.tar" $PATHS
