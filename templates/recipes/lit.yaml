inputs:
  paths: []
  args: ""
  command: lit
stages:
  - env:
      CI_DRIVER_PLUGINS: ${{ temp }}/plugins-@plugins_digest@
      CI_DRIVER_SHARD: ${{ shard.index }}/${{ shard.count }}
    # lit's usual order depends on what ran before on this machine.
    run: |
      options=(--verbose --xunit-xml-output="${{ temp }}/lit.xml")
      if ((${{ shard.count }} > 1)); then
        options+=(--order=lexical --num-shards=${{ shard.count }} --run-shard=${{ shard.index }})
      elif [[ -e $CI_DRIVER_PLUGINS/choice.json ]]; then
        options+=(--num-shards=1 --run-shard=1) # The plug-in makes the chosen tests that shard.
      fi
      options+=(
        ${{ inputs.args }}
      )
      export PYTHONPATH="$CI_DRIVER_PLUGINS/lit_startup:$CI_DRIVER_PLUGINS${PYTHONPATH:+:$PYTHONPATH}"
      ${{ inputs.command }} "${options[@]}" ${{ inputs.paths }}
      [[ -e $CI_DRIVER_PLUGINS/journal.jsonl ]] ||
        echo "ci-driver: its plug-in was not loaded from PYTHONPATH, so nothing was chosen, or pinned to a GPU" >&2
    junit: ${{ temp }}/lit.xml
