inputs:
  build: build
  args: ""
stages:
  - run: |
      options=(--output-on-failure --no-tests=error --output-junit "${{ temp }}/ctest.xml")
      # There is no test 0. Without it, CTest runs every test in a shard that should have none.
      ((${{ shard.count }} == 1)) || options+=(-I ${{ shard.index }},,${{ shard.count }},0)
      options+=(
        ${{ inputs.args }}
      )
      ctest --test-dir "${{ inputs.build }}" "${options[@]}"
    junit: ${{ temp }}/ctest.xml
