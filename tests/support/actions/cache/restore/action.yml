name: Stands in for actions/cache/restore
inputs: {key: {}, path: {}}
runs:
  using: composite
  steps:
    - shell: bash
      env: {KEY: "${{ inputs.key }}"}
      run: "[[ ! -e $RIG_STORE/$KEY.tar ]] || tar --extract --file $RIG_STORE/$KEY.tar"
