# The package tests of iree-org/iree: build the wheels once, then test them everywhere. It selects
# jobs as IREE's own planner does. A job that builds IREE from source calls IREE's own workflow. The
# others have stages for their main suite, which have not been run: that takes IREE's runners.
version: 1
name: PkgCI
id: pkgci

# One pull request's description serves this matrix and the ci one.
trailers: {unknown: warn}

# The workflows choose their own runners; all but `cpu` are for selectors, `cost` and `disabled`.
platforms:
  builder: {runs-on: azure-linux-scale}
  cpu: {runs-on: ubuntu-24.04, setup: [{uses: actions/setup-python, with: {python-version: 3.11}}]}
  w7900: {runs-on: [Linux, X64, iree-w7900], gpu: gfx1100}
  r9700: {runs-on: [Linux, X64, iree-r9700], gpu: gfx1201}

ignore:
  - "{docs,experimental,third_party/mkdocs-material,.github/ISSUE_TEMPLATE}/**"
  - "**/*.{cff,md,natvis,rst,toml}"
  - "**/*.{clang-format,git-blame-ignore-revs,gitignore,pylintrc,yamllint.yml,yapf}"
  - "**/*{AUTHORS,CODEOWNERS,LICENSE}"

wheels:
  packages: {dir: wheelhouse, packages: [iree-base-compiler, iree-base-runtime]}

recipes:
  test-suite:
    inputs: {folder: null, install: null, args: ""}
    stages:
      - name: fetch
        run: |
          git init --quiet "${{ scratch }}/suites"
          cd "${{ scratch }}/suites"
          git fetch --depth=1 https://github.com/iree-org/iree-test-suites 612f93663b32ea86ea442e87be549f1056a5de1c
          git checkout --quiet FETCH_HEAD
          pip install ${{ inputs.install }}
      - name: test
        recipe: pytest
        with:
          args: '"${{ scratch }}/suites/${{ inputs.folder }}" --timeout=120 ${{ inputs.args }}'

jobs:
  build_packages:
    workflow: pkgci_build_packages.yml
    platforms: builder
    when: [presubmit, postsubmit]

  test_amd_w7900: &source-test
    workflow: pkgci_test_amd_w7900.yml
    platforms: w7900
    when: [presubmit, postsubmit]
    needs: [build_packages]
  test_amd_r9700: {<<: *source-test, workflow: pkgci_test_amd_r9700.yml, platforms: r9700}
  test_android: &cached
    <<: *source-test
    workflow: pkgci_test_android.yml
    platforms: cpu
    with: {write-caches: "${{ needs.plan.outputs.write-caches }}"}
  test_riscv64: {<<: *cached, workflow: pkgci_test_riscv64.yml}
  test_pjrt: {<<: *cached, workflow: pkgci_test_pjrt.yml}

  unit_test: &package-test
    platforms: [cpu]
    when: [presubmit, postsubmit]
    needs: [build_packages, packages]
    setup:
      - uses: actions/download-artifact
        with: {name: linux_x86_64_release_packages, path: wheelhouse}
    stages:
      - {name: packages, each: [runtime, compiler], run: "python -m iree.${{ each }}._package_test"}
      - name: importers
        run: |
          pip install "onnx>=1.16.0" "torch>=2.3.0"
          cd compiler/bindings/python/test
          python tools/import_onnx_test.py
          python extras/onnx_importer_test.py
          python extras/fx_importer_test.py

  test_onnx:
    <<: *package-test
    stages:
      - recipe: test-suite
        with:
          folder: onnx_ops
          install: -r onnx_ops/requirements.txt
          args: -n auto --config-files=tests/external/iree-test-suites/onnx_ops/onnx_ops_cpu_llvm_sync_O2.json

  test_sharktank:
    <<: *package-test
    stages:
      - recipe: test-suite
        with:
          folder: sharktank_models
          install: -e sharktank_models
          args: -m target_cpu --ignore-glob='*/benchmarks' --ignore-glob='*/quality_tests'

  test_torch:
    <<: *package-test
    stages:
      - recipe: test-suite
        with:
          folder: torch_ops
          install: -e . -r torch_ops/requirements.txt
          args: --config-files=tests/external/iree-test-suites/torch_ops/torch_ops_cpu_llvm_sync.json

  test_tensorflow:
    <<: *package-test
    stages:
      - {name: test, run: build_tools/cmake/run_tf_tests.sh, env: {IREE_VMVX_DISABLE: 0}}

rules:
  - name: LLVM integrate
    if: >-
      matches(pr.title, '(?i)^integrate|bump.+llvm') ||
      matches(pr.branch, '(?i)integrates/llvm|bump-llvm|llvm-bump|integrate-llvm') ||
      contains(pr.labels, 'llvm-integrate')
    add: postsubmit
