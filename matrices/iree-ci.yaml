# The source builds of iree-org/iree. Each job is an existing reusable workflow, so this file only
# chooses among them and gates them. IREE has the four runtime jobs inside its ci.yml; here they
# are files like the others.
version: 1
name: CI
nightly: 15 9 * * 1-5

# One pull request's description serves this matrix and the pkgci one.
trailers: {unknown: warn}

# The workflows choose their own runners; these are for selectors, `cost` and `disabled`.
platforms:
  linux: {runs-on: azure-linux-scale}
  linux-arm: {runs-on: ubuntu-24.04-arm, arch: aarch64}
  macos: {runs-on: macos-14, arch: arm64}
  windows: {runs-on: azure-windows-scale}

ignore:
  - "{docs,experimental,third_party/mkdocs-material,.github/ISSUE_TEMPLATE}/**"
  - "**/*.{cff,md,natvis,rst,toml}"
  - "**/*.{clang-format,git-blame-ignore-revs,gitignore,pylintrc,yamllint.yml,yapf}"
  - "**/*{AUTHORS,CODEOWNERS,LICENSE}"

jobs:
  runtime: &always
    workflow: ci_runtime.yml
    platforms: linux
    when: [presubmit, postsubmit]
  runtime_small: {<<: *always, workflow: ci_runtime_small.yml}
  runtime_wasm: {<<: *always, workflow: ci_runtime_wasm.yml}
  runtime_tracing: {<<: *always, workflow: ci_runtime_tracing.yml}
  linux_x64_bazel: {<<: *always, workflow: ci_linux_x64_bazel.yml}
  linux_x64_clang: &cached
    <<: *always
    workflow: ci_linux_x64_clang.yml
    secrets: [AZURE_CCACHE_CONNECTION_STRING]
  linux_x64_clang_asan: {<<: *cached, workflow: ci_linux_x64_clang_asan.yml}
  linux_x64_clang_ubsan: {<<: *cached, workflow: ci_linux_x64_clang_ubsan.yml}
  windows_x64_msvc: {<<: *cached, workflow: ci_windows_x64_msvc.yml, platforms: windows}

  linux_x64_clang_debug:
    workflow: ci_linux_x64_clang_debug.yml
    platforms: linux
    when: postsubmit
    secrets: &both [AZURE_CCACHE_CONNECTION_STRING, DISCORD_WEBHOOK]

  linux_x64_gcc: &nightly
    workflow: ci_linux_x64_gcc.yml
    platforms: linux
    when: nightly
    secrets: [DISCORD_WEBHOOK]
  linux_x64_clang_byollvm: {<<: *nightly, workflow: ci_linux_x64_clang_byollvm.yml}
  linux_x64_clang_tsan: {<<: *nightly, workflow: ci_linux_x64_clang_tsan.yml, secrets: *both}
  linux_arm64_clang: {<<: *nightly, workflow: ci_linux_arm64_clang.yml, platforms: linux-arm}
  macos_arm64_clang: {<<: *nightly, workflow: ci_macos_arm64_clang.yml, platforms: macos}

rules:
  - name: LLVM integrate
    if: >-
      matches(pr.title, '(?i)^integrate|bump.+llvm') ||
      matches(pr.branch, '(?i)integrates/llvm|bump-llvm|llvm-bump|integrate-llvm') ||
      contains(pr.labels, 'llvm-integrate')
    add: postsubmit

  # A job that pull requests do not run still runs when its own file changes.
  - {name: debug edited, paths: .github/workflows/ci_linux_x64_clang_debug.yml, add: linux_x64_clang_debug}
  - {name: gcc edited, paths: .github/workflows/ci_linux_x64_gcc.yml, add: linux_x64_gcc}
  - {name: byollvm edited, paths: .github/workflows/ci_linux_x64_clang_byollvm.yml, add: linux_x64_clang_byollvm}
  - {name: tsan edited, paths: .github/workflows/ci_linux_x64_clang_tsan.yml, add: linux_x64_clang_tsan}
  - {name: arm edited, paths: .github/workflows/ci_linux_arm64_clang.yml, add: linux_arm64_clang}
  - {name: macos edited, paths: .github/workflows/ci_macos_arm64_clang.yml, add: macos_arm64_clang}
