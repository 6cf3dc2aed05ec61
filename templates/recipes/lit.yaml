inputs:
  paths: []
  args: ""
  command: lit
stages:
  - run: |
      options=(--verbose --xunit-xml-output="${{ temp }}/lit.xml")
      if ((${{ shard.count }} > 1)); then
        # lit's usual order depends on what ran before on this machine.
        options+=(--order=lexical --num-shards=${{ shard.count }} --run-shard=${{ shard.index }})
      fi
      options+=(
        ${{ inputs.args }}
      )
      ${{ inputs.command }} "${options[@]}" ${{ inputs.paths }}
    junit: ${{ temp }}/lit.xml
