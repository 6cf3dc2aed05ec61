name: Stands in for actions/upload-artifact
inputs: {name: {}, path: {}}
runs:
  using: composite
  steps:
    - shell: bash
      env: {NAME: "${{ inputs.name }}", PATHS: "${{ inputs.path }}"}
      run: |
        folder=$RIG_STORE/artifacts/$NAME
        mkdir -p "$folder"
        for path in $PATHS; do
          if [[ $path == !* ]]; then rm -f "$folder/${path##*/}"
          elif [[ -d $path ]]; then cp -r --no-preserve=mode "$path/." "$folder"
          elif [[ -f $path ]]; then cp --no-preserve=mode "$path" "$folder"
          fi
        done
