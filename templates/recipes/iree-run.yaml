inputs:
  module:
  function: main
  inputs: []
  expected: []
  tolerance: 1e-4
  device: ${{ startsWith(platform.gpu, 'gfx') && 'hip' || platform.gpu && 'cuda' || 'local-task' }}
  flags: []
stages:
  - run: |
      options=(--device=${{ inputs.device }} --module="${{ inputs.module }}" --function="${{ inputs.function }}")
      for value in ${{ inputs.inputs }}; do options+=(--input="$value"); done
      for value in ${{ inputs.expected }}; do options+=(--expected_output="$value"); done
      help=$(iree-run-module --help)
      for type in f16 bf16 f32 f64; do
        flag=--expected_${type}_threshold
        [[ $help != *$flag* ]] || options+=("$flag=${{ inputs.tolerance }}")
      done
      iree-run-module "${options[@]}" ${{ inputs.flags }}
