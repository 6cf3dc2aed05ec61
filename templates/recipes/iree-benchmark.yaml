inputs:
  module:
  function: main
  inputs: []
  repetitions: 3
  max-ms: ""
  max-regression: ""
  device: ${{ startsWith(platform.gpu, 'gfx') && 'hip' || platform.gpu && 'cuda' || 'local-task' }}
  flags: []
stages:
  - run: |
      options=(--device=${{ inputs.device }} --module="${{ inputs.module }}" --function="${{ inputs.function }}")
      for value in ${{ inputs.inputs }}; do options+=(--input="$value"); done
      iree-benchmark-module "${options[@]}" --time_unit=ms --benchmark_color=false \
        --benchmark_out="${{ temp }}/benchmark.json" --benchmark_out_format=json \
        --benchmark_repetitions=${{ inputs.repetitions }} ${{ inputs.flags }}
    metrics:
      latency:
        from: benchmark
        file: ${{ temp }}/benchmark.json
        benchmark: "*"
        max: ${{ inputs.max-ms }}
        max-regression: ${{ inputs.max-regression }}
