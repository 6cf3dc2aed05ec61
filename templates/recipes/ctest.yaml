inputs:
  build: build
  args: ""
stages:
  - env:
      CI_DRIVER_PLUGINS: ${{ temp }}/plugins-@plugins_digest@
      CI_DRIVER_SHARD: ${{ shard.index }}/${{ shard.count }}
    run: |
      options=(
        --test-dir "${{ inputs.build }}"
        ${{ inputs.args }}
      )
      is_narrowed() { [[ -e $CI_DRIVER_PLUGINS/choice.json ]]; }
      if is_narrowed && ! command -v python3 > /dev/null; then
        echo "ci-driver: without python3, tests cannot be chosen, so all of them run" >&2
      elif ((${{ shard.count }} > 1)) && ! command -v python3 > /dev/null; then
        echo "ci-driver: without python3, tests are dealt by number, whatever they depend on" >&2
        # There is no test 0. Without it, CTest runs every test in a shard that should have none.
        options+=(-I ${{ shard.index }},,${{ shard.count }},0)
      elif ((${{ shard.count }} > 1)) || is_narrowed; then
        for i in "${!options[@]}"; do # With --rerun-failed, CTest takes no notice of -I.
          if is_narrowed && [[ ${options[i]} == --rerun-failed ]]; then unset "options[i]"; fi
        done
        python3 "$CI_DRIVER_PLUGINS/ci_driver_ctest.py" ctest "${options[@]}" > "${{ temp }}/dealt.txt"
        [[ -s "${{ temp }}/dealt.txt" ]] || exit 0
        options+=(-I "${{ temp }}/dealt.txt" --no-tests=ignore) # All may be disabled.
      fi
      ctest --output-on-failure --no-tests=error --output-junit "${{ temp }}/ctest.xml" "${options[@]}"
    junit: ${{ temp }}/ctest.xml
