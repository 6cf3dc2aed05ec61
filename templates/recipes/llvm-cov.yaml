inputs:
  binaries:
  profiles: ${{ scratch }}/profiles # a folder of .profraw files
  sources: []
  html: coverage-html
  suffix: "" # of the tools' names, as in llvm-cov-19
stages:
  - run: |
      data="${{ temp }}/merged.profdata"
      llvm-profdata${{ inputs.suffix }} merge -sparse "${{ inputs.profiles }}"/*.profraw -o "$data"
      subject=(-instr-profile="$data")
      for binary in ${{ inputs.binaries }}; do subject+=(-object "$binary"); done
      for source in ${{ inputs.sources }}; do subject+=(-sources "$source"); done
      llvm-cov${{ inputs.suffix }} export -format=lcov "${subject[@]}" > "${{ temp }}/coverage.lcov"
      llvm-cov${{ inputs.suffix }} show -format=html -output-dir="${{ inputs.html }}" "${subject[@]}"
      mkdir -p "$CI_DRIVER_ARTIFACTS" && cp -rT "${{ inputs.html }}" "$CI_DRIVER_ARTIFACTS/coverage"
      llvm-cov${{ inputs.suffix }} report -show-region-summary=false "${subject[@]}" | tee "${{ temp }}/table.txt"
      sed 's/^/    /' "${{ temp }}/table.txt" >> "$GITHUB_STEP_SUMMARY"
    coverage: ${{ temp }}/coverage.lcov
