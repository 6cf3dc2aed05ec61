# The package tests of iree-org/iree: build the wheels once, then test them everywhere. It selects
# jobs as IREE's own planner does. The stages call IREE's scripts for each job's main suite, and have
# not been run: that takes IREE's runners.
version: 1
name: PkgCI
id: pkgci

# One pull request's description serves this matrix and the ci one.
trailers: {unknown: warn}

platforms:
  builder: {runs-on: azure-linux-scale, setup: &python [{uses: actions/setup-python, with: {python-version: 3.11}}]}
  cpu: {runs-on: ubuntu-24.04, setup: *python}
  w7900: {runs-on: [Linux, X64, iree-w7900], gpu: gfx1100, setup: *python}
  r9700: {runs-on: [Linux, X64, iree-r9700], gpu: gfx1201, setup: *python}

ignore:
  - "{docs,experimental,third_party/mkdocs-material,.github/ISSUE_TEMPLATE}/**"
  - "**/*.{cff,md,natvis,rst,toml}"
  - "**/*.{clang-format,git-blame-ignore-revs,gitignore,pylintrc,yamllint.yml,yapf}"
  - "**/*{AUTHORS,CODEOWNERS,LICENSE}"

wheels:
  packages: {job: build_packages, packages: [iree-base-compiler, iree-base-runtime]}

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
    platforms: [builder]
    when: [presubmit, postsubmit]
    checkout: {submodules: true}
    outputs: [wheelhouse]
    stages:
      - name: version
        run: |
          pip install packaging
          for part in compiler runtime; do
            python3 build_tools/python_deploy/compute_local_version.py "$part" -dev --write-json
          done
      - name: build
        run: build_tools/pkgci/build_linux_packages.sh
        env:
          output_dir: ${{ workspace }}/wheelhouse
          cache_dir: ${{ workspace }}/.iree-container-cache
          toolchain_suffix: release

  unit_test: &package-test
    platforms: [cpu]
    when: [presubmit, postsubmit]
    needs: [packages]
    stages:
      - {name: packages, each: [runtime, compiler], run: "python -m iree.${{ each }}._package_test"}
      - name: importers
        run: |
          pip install "onnx>=1.16.0" "torch>=2.3.0"
          cd compiler/bindings/python/test
          python tools/import_onnx_test.py
          python extras/onnx_importer_test.py
          python extras/fx_importer_test.py

  test_amd_w7900: &gpu-test
    <<: *package-test
    platforms: [w7900]
    env:
      BUILD_DIR: build-tests
      CTEST_PARALLEL_LEVEL: 1
      IREE_CPU_DISABLE: 1
      IREE_HIP_ENABLE: 1
      IREE_VULKAN_DISABLE: 0
      IREE_ROCM_TEST_TARGET_CHIP: ${{ platform.gpu }}
      IREE_AMD_RDNA3_TESTS_DISABLE: ${{ platform.gpu == 'gfx1100' && '0' || '1' }}
      IREE_AMD_RDNA4_TESTS_DISABLE: ${{ platform.gpu == 'gfx1201' && '0' || '1' }}
      IREE_CTEST_LABEL_REGEX: ^requires-gpu|^driver=vulkan$|^driver=hip$
    stages:
      - &submodules {name: submodules, run: build_tools/scripts/git/update_runtime_submodules.sh}
      - name: build
        run: build_tools/pkgci/build_tests_using_package.sh "${{ needs.packages.path }}/bin"
      - {name: test, run: build_tools/cmake/ctest_all.sh build-tests, idle-timeout: 20m}
  test_amd_r9700: {<<: *gpu-test, platforms: [r9700]}

  test_android: &cross-build
    <<: *package-test
    env: {CC: clang, CXX: clang++, IREE_HOST_BIN_DIR: "${{ needs.packages.path }}/bin"}
    setup: [{run: sudo apt-get update && sudo apt-get install -y ninja-build}]
    stages:
      - *submodules
      - {name: build, run: build_tools/cmake/build_android.sh}

  test_riscv64:
    <<: *cross-build
    stages:
      - *submodules
      - name: toolchain
        env: {FILES: "https://sharkpublic.blob.core.windows.net/sharkpublic/GCP-Migration-Files"}
        run: |
          unpack() { mkdir "$1" && curl -fsSL "$FILES/$2" | tar -xz -C "$1" --strip-components=1; }
          cd "${{ scratch }}"
          unpack clang toolchain_iree_manylinux_2_28_20231012.tar.gz
          unpack qemu qemu-riscv_8.1.2_manylinux_2.28_20231026.tar.gz
          echo "RISCV_TOOLCHAIN_ROOT=$PWD/clang" >> "$GITHUB_ENV"
          echo "QEMU_BIN=$PWD/qemu/qemu-riscv64" >> "$GITHUB_ENV"
      - {name: build, run: build_tools/cmake/build_riscv.sh}
      - {name: test, run: build_tools/cmake/test_riscv.sh}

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

  test_pjrt:
    <<: *package-test
    checkout: {submodules: true}
    stages:
      - name: build
        run: |
          pip install --no-deps -e integrations/pjrt/python_packages/iree_cpu_plugin
          pip install jax==0.6.1
      - {name: test, run: build_tools/testing/run_jax_tests.sh cpu}

rules:
  - name: LLVM integrate
    if: >-
      matches(pr.title, '(?i)^integrate|bump.+llvm') ||
      matches(pr.branch, '(?i)integrates/llvm|bump-llvm|llvm-bump|integrate-llvm') ||
      contains(pr.labels, 'llvm-integrate')
    add: postsubmit
