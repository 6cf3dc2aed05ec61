inputs:
  args: ""
  marks: "" # an expression for -m
  command: pytest
stages:
  - env:
      RECIPE_MARKS: ${{ inputs.marks }}
    run: |
      options=(--junitxml="${{ temp }}/pytest.xml")
      [[ -z $RECIPE_MARKS ]] || options+=(-m "$RECIPE_MARKS")
      if ((${{ shard.count }} > 1)); then
        cat > "${{ temp }}/ci_driver_shard.py" <<'END'
      import pytest

      @pytest.hookimpl(trylast=True)
      def pytest_collection_modifyitems(items):
          # By name, so that a plug-in that shuffles the tests cannot move one between shards.
          ours = set(sorted(item.nodeid for item in items)[${{ shard.index }} - 1 :: ${{ shard.count }}])
          items[:] = [item for item in items if item.nodeid in ours]
      END
        export PYTHONPATH="${{ temp }}${PYTHONPATH:+:$PYTHONPATH}"
        options+=(-p ci_driver_shard)
      fi
      options+=(
        ${{ inputs.args }}
      )
      ${{ inputs.command }} "${options[@]}"
    junit: ${{ temp }}/pytest.xml
