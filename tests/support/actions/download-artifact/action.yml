name: Stands in for actions/download-artifact
inputs: {name: {}, pattern: {}, path: {}}
runs:
  using: composite
  steps:
    - shell: bash
      env: {WANTED: "${{ inputs.name || inputs.pattern }}", INTO: "${{ inputs.path }}"}
      run: |
        shopt -s nullglob
        eval "found=(\"\$RIG_STORE\"/artifacts/$WANTED)"
        mkdir -p "$INTO"
        # As the real one does, it gives each artifact a folder only where there are several.
        if ((${#found[@]} == 1)); then cp -r "${found[0]}/." "$INTO"
        elif ((${#found[@]} > 1)); then cp -r "${found[@]}" "$INTO"
        fi
