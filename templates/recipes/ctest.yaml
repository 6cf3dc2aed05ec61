inputs:
  build: build
  args: ""
  write-keys: "" # a file that lists the tests for `reuse-tests`, written in place of running them
stages:
  - env:
      RECIPE_KEYS: ${{ inputs.write-keys }}
      CI_DRIVER_PLUGINS: ${{ temp }}/plugins-@plugins_digest@
      CI_DRIVER_SHARD: ${{ shard.index }}/${{ shard.count }}
    run: |
      eval "selection=(${CI_DRIVER_SELECT:-})"
      options=(
        --test-dir "${{ inputs.build }}"
        ${{ inputs.args }}
        "${selection[@]}"
      )
      if [[ -n $RECIPE_KEYS ]]; then
        mkdir -p "$(dirname -- "$RECIPE_KEYS")"
        : > "$RECIPE_KEYS"
        if command -v python3 > /dev/null; then
          exec python3 "$CI_DRIVER_PLUGINS/ci_driver_ctest_keys.py" "$RECIPE_KEYS" "${{ inputs.build }}" ctest "${options[@]}"
        fi
        echo "ci-driver: without python3, no test gets a key" >&2
        exit 0
      fi
      is_narrowed() { [[ -e $CI_DRIVER_PLUGINS/choice.json || -e $CI_DRIVER_PLUGINS/reuse.json ]]; }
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
    junit: ${{ !inputs.write-keys && format('{0}/ctest.xml', temp) || '' }}
