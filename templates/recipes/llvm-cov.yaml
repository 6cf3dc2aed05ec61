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
      # LLVM 14 has no -sources, so the first binary and then the sources are plain arguments.
      binaries=(${{ inputs.binaries }})
      subject=(-instr-profile="$data" "${binaries[0]}")
      for binary in "${binaries[@]:1}"; do subject+=(-object "$binary"); done
      for source in ${{ inputs.sources }}; do
        # llvm-cov passes over a missing source, and with none left it measures every file.
        [[ -e $source ]] || { echo "error: the source $source does not exist" >&2; exit 1; }
        subject+=("$source")
      done
      llvm-cov${{ inputs.suffix }} export -format=lcov "${subject[@]}" > "${{ temp }}/coverage.lcov"
      llvm-cov${{ inputs.suffix }} show -format=html -output-dir="${{ inputs.html }}" "${subject[@]}"
      # The pages have the time and the workspace's path, and lie in a folder of that name.
      (
        cd "${{ inputs.html }}"
        root=$(realpath "$GITHUB_WORKSPACE")
        find . -name '*.html' -exec sed -i 's|<h4>Created: [^<]*</h4>||' {} +
        [[ -d coverage$root ]] || exit 0
        literal=$(sed 's/[][\\.*^$|]/\\&/g' <<< "$root")
        up=$(sed 's|/[^/]*|[.][.]/|g' <<< "$root")
        find "coverage$root" -name '*.html' -exec sed -i "s|='$up|='|g; s|<pre>$literal/|<pre>|" {} +
        sed -i "s|='coverage$literal/|='coverage/|g; s|>/\?${literal#/}/|>|g" index.html
        mv "coverage$root" "${{ temp }}/pages"
        rmdir --parents --ignore-fail-on-non-empty "$(dirname "coverage$root")"
        cp -rT "${{ temp }}/pages" coverage
      )
      mkdir -p "$CI_DRIVER_ARTIFACTS" && cp -rT "${{ inputs.html }}" "$CI_DRIVER_ARTIFACTS/coverage"
      llvm-cov${{ inputs.suffix }} report -show-region-summary=false "${subject[@]}" | tee "${{ temp }}/table.txt"
      sed 's/^/    /' "${{ temp }}/table.txt" >> "$GITHUB_STEP_SUMMARY"
    coverage: ${{ temp }}/coverage.lcov
