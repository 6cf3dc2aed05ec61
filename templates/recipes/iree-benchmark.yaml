inputs:
  module:
  function: main
  inputs: []
  repetitions: 3
  max-ms: ""
  device: ${{ startsWith(platform.gpu, 'gfx') && 'hip' || platform.gpu && 'cuda' || 'local-task' }}
  flags: []
stages:
  - run: |
      options=(--device=${{ inputs.device }} --module="${{ inputs.module }}" --function="${{ inputs.function }}")
      for value in ${{ inputs.inputs }}; do options+=(--input="$value"); done
      iree-benchmark-module "${options[@]}" --time_unit=ms --benchmark_color=false \
        --benchmark_repetitions=${{ inputs.repetitions }} ${{ inputs.flags }}
    metrics:
      # The median is the last line to match, or with one repetition, its only run.
      latency:
        from: output
        regex: 'real_time(?:_median)?\s+(\S+) ms'
        unit: ms
        max: ${{ inputs.max-ms }}
