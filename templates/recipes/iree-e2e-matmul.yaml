# Untested against the real tool, which is in no wheel: it comes from a source build of IREE.
inputs:
  matmul:
  calls:
  tolerance: 1e-5
  device: ${{ startsWith(platform.gpu, 'gfx') && 'hip' || platform.gpu && 'cuda' || 'local-task' }}
  command: iree-e2e-matmul-test
  flags: []
stages:
  - run: |
      ${{ inputs.command }} --device=${{ inputs.device }} \
        --module="${{ inputs.matmul }}" --module="${{ inputs.calls }}" \
        --require_exact_results=false --acceptable_fp_delta=${{ inputs.tolerance }} ${{ inputs.flags }}
