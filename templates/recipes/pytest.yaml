inputs:
  args: ""
  marks: "" # an expression for -m
  command: pytest
stages:
  - env:
      RECIPE_MARKS: ${{ inputs.marks }}
      CI_DRIVER_PLUGINS: ${{ temp }}/plugins-@plugins_digest@
      CI_DRIVER_PYTEST_RAN: ${{ scratch }}/.pytest-ran
      CI_DRIVER_SHARD: ${{ shard.index }}/${{ shard.count }}
    # pytest finds the plug-in on PYTHONPATH. A shard also names it, since it cannot do without.
    # With one hash seed, all shards go through a set in one order.
    run: |
      options=(--junitxml="${{ temp }}/pytest.xml")
      [[ -z $RECIPE_MARKS ]] || options+=(-m "$RECIPE_MARKS")
      export PYTHONPATH="$CI_DRIVER_PLUGINS${PYTHONPATH:+:$PYTHONPATH}"
      if ((${{ shard.count }} > 1)); then
        export PYTHONHASHSEED=${PYTHONHASHSEED:-0}
        options+=(-p ci_driver_pytest)
      fi
      options+=(
        ${{ inputs.args }}
      )
      if [[ -e $CI_DRIVER_PLUGINS/choice.json ]]; then
        # Naming the plug-in costs a second search of the installed packages.
        if [[ -n ${PYTEST_DISABLE_PLUGIN_AUTOLOAD:-} || ${options[*]} == *--disable-plugin-autoload* ]]; then
          options=(-p ci_driver_pytest "${options[@]}")
        fi
        trap '[[ -e $CI_DRIVER_PLUGINS/journal.jsonl ]] ||
          echo "ci-driver: its plug-in was not loaded from PYTHONPATH, so no test was chosen or left out" >&2' EXIT
      fi
      ${{ inputs.command }} "${options[@]}"
    junit: ${{ temp }}/pytest.xml
