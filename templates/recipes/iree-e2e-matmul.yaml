# Untested against the real tool, which is in no wheel: it comes from a source build of IREE.
inputs:
  matmul:
  calls:
  tolerance: 1e-5
  device: ${{ startsWith(platform.gpu, 'gfx') && 'hip' || platform.gpu && 'cuda' || 'local-task' }}
  command: iree-e2e-matmul-test
  flags: []
stages:
  # The tool exits with 0 after any NOT_FOUND, as for a missing module or driver. It names each test
  # that it runs, so it is silent only if `calls` has none.
  - run: |
      log="${{ temp }}/output.txt"
      {
        ${{ inputs.command }} --device=${{ inputs.device }} \
          --module="${{ inputs.matmul }}" --module="${{ inputs.calls }}" \
          --require_exact_results=false --acceptable_fp_delta=${{ inputs.tolerance }} ${{ inputs.flags }}
      } 2>&1 | tee "$log"
      if grep --quiet NOT_FOUND "$log"; then
        echo "error: the matmuls were not checked, as the tool stopped at a NOT_FOUND" >&2
        exit 1
      elif [[ ! -s $log ]]; then
        echo "error: no matmul was checked, as ${{ inputs.calls }} has no test" >&2
        exit 1
      fi
