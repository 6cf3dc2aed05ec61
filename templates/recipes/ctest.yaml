inputs:
  build: build
  args: ""
stages:
  - run: |
      options=(--output-on-failure --no-tests=error --output-junit "${{ temp }}/ctest.xml")
      ((${{ shard.count }} == 1)) || options+=(-I ${{ shard.index }},,${{ shard.count }})
      options+=(
        ${{ inputs.args }}
      )
      ctest --test-dir "${{ inputs.build }}" "${options[@]}"
    junit: ${{ temp }}/ctest.xml
