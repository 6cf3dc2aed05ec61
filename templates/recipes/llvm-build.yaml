# For a cache: it installs into the cache's path. Any edit to a script changes the key of every cache
# that uses it, and so costs each user an LLVM build.
inputs:
  commit-file:
  repository: https://github.com/llvm/llvm-project.git
  projects: [mlir]
  targets: [host]
  components: [] # LLVM_DISTRIBUTION_COMPONENTS; without them, everything is installed
  flags: []
  build-first: [] # targets that the install needs, but does not depend on
commit-files: [commit-file]
stages:
  - name: fetch
    run: |
      commit=$(grep --text --only-matching --max-count=1 -E '[0-9a-f]{40}' "${{ inputs.commit-file }}") ||
        { echo "${{ inputs.commit-file }} does not hold a commit of 40 hex digits" >&2; exit 1; }
      git init --quiet "${{ scratch }}/llvm-project"
      cd "${{ scratch }}/llvm-project"
      git fetch --quiet --depth=1 "${{ inputs.repository }}" "$commit"
      git checkout --quiet FETCH_HEAD
  - name: configure
    run: |
      cmake -S "${{ scratch }}/llvm-project/llvm" -B "${{ scratch }}/llvm-build" -G Ninja \
        -DCMAKE_BUILD_TYPE=Release \
        -DCMAKE_INSTALL_PREFIX="${CI_DRIVER_CACHE_PATH:?this recipe builds a cache}" \
        -DLLVM_ENABLE_PROJECTS="${{ join(inputs.projects, ';') }}" \
        -DLLVM_TARGETS_TO_BUILD="${{ join(inputs.targets, ';') }}" \
        -DLLVM_DISTRIBUTION_COMPONENTS="${{ join(inputs.components, ';') }}" \
        -DLLVM_ENABLE_ASSERTIONS=ON -DLLVM_INSTALL_UTILS=ON ${{ inputs.flags }}
  - name: install
    run: |
      for target in ${{ inputs.build-first }} install${{ join(inputs.components) && '-distribution-stripped' || '' }}; do
        cmake --build "${{ scratch }}/llvm-build" --target "$target"
      done
      rm -rf "${{ scratch }}/llvm-project" "${{ scratch }}/llvm-build"
