# The GPU CI of iree-org/wave. There it would be .github/ci-driver.yaml, with a `driver:` that says
# where runners download ci-driver. It generates workflows/wave/, and goes with wave_conftest.py.
version: 1
name: Wave GPU CI

actions:
  actions-rust-lang/setup-rust-toolchain: a0b538fa0b742a6aa35d6e2c169b4bd06d225a98 # v1.15.3

platforms:
  cpu:
    runs-on: ubuntu-22.04
    setup: &python
      - uses: actions/setup-python
        with: {python-version: 3.11}
  mi325: {runs-on: linux-mi325-1gpu-ossci-iree-org, gpu: gfx942, tags: [cdna], setup: *python}
  mi35x: {runs-on: linux-mi35x-1gpu-ossci-iree-org, gpu: gfx950, tags: [cdna], setup: *python}
  rdna4: {runs-on: [rdna4, self-hosted, Linux, X64, shark49], gpu: gfx1201, setup: *python}

ignore: [docs/**, "*.md", LICENSE, .devcontainer/**, .github/workflows/**, .pre-commit-config.yaml]
areas:
  kernels: [wave_lang, tests/kernel, tests/conftest.py, third_party, "*requirements*", setup.py, "*.toml",
            waveasm/*.py] # tests/kernel imports these from the tree, and not from what `tools` makes
  host: [tests, lit_tests, examples, benchmark, build_tools]
  engine: ["wave_lang/kernel/wave/{execution_engine,runtime,scheduling/aplp}/**", third_party/**, "!**/*.py",
           water/llvm-sha.txt] # all that `pip install` compiles, besides Water and waveasm
  water: [water/**]
  waveasm: [waveasm/**, water/scripts/**, water/requirements-dev.txt, water/llvm-sha.txt]

wheels:
  iree: {requirements: requirements-iree-pinned.txt}
  mlir-tools: {requirements: water/requirements-dev.txt}

caches:
  llvm: # Water pins an LLVM of its own, apart from IREE's.
    path: llvm-mlir/_mlir_install
    key: [water/llvm-sha.txt]
    platform: cpu
    needs: [mlir-tools]
    timeout: 6h
    env: &clang {CC: clang, CXX: clang++}
    setup: &toolchain
      - run: sudo apt-get update && sudo apt-get install -y ninja-build cmake clang lld
    stages:
      - recipe: llvm-build
        with:
          commit-file: water/llvm-sha.txt
          projects: [mlir, llvm, lld, clang]
          targets: [X86, AMDGPU]
          components: [llvm-headers, llvm-libraries, cmake-exports, FileCheck, count, not,
                       mlir-headers, mlir-libraries, mlir-cmake-exports, mlir-tblgen,
                       mlir-python-sources, lld, clang, clang-resource-headers]
          flags: [-DLLVM_USE_LINKER=lld, -DLLVM_ENABLE_BINDINGS=OFF, -DLLVM_ENABLE_ZSTD=OFF,
                  -DMLIR_INCLUDE_TESTS=OFF, -DMLIR_ENABLE_BINDINGS_PYTHON=ON]
          build-first: MLIRPythonModules.extension._mlir.dso._mlir.type_stubs

recipes:
  mlir-project:
    inputs: {source: null, shared: OFF, flags: []}
    stages:
      - env: *clang
        run: |
          cmake -S ${{ inputs.source }} -B "${{ scratch }}/build" -G Ninja -DCMAKE_BUILD_TYPE=Release \
            -DLLVM_DIR="${{ needs.llvm.path }}/lib/cmake/llvm" \
            -DMLIR_DIR="${{ needs.llvm.path }}/lib/cmake/mlir" \
            -DLLVM_EXTERNAL_LIT="${{ workspace }}/water/scripts/runlit.py" \
            -DBUILD_SHARED_LIBS=${{ inputs.shared }} ${{ inputs.flags }}
          cmake --build "${{ scratch }}/build"
  install:
    stages:
      - name: torch
        prepares: true
        run: |
          case ${{ platform.name }} in
            cpu) pip install --no-compile -r pytorch-cpu-requirements.txt ;;
            mi35x)
              pip install --index-url https://repo.amd.com/rocm/whl/gfx950-dcgpu/ \
                "rocm[libraries,devel]" "torch>=2.6,<2.9"
              root=$(python -m rocm_sdk path --root)
              echo "ROCM_PATH=$root" >> "$GITHUB_ENV"
              echo "LD_LIBRARY_PATH=$root/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" >> "$GITHUB_ENV" ;;
            *)
              ./gen-pytorch-rocm-requirements.py -o "${{ temp }}/torch.txt"
              pip install -r "${{ temp }}/torch.txt" ;;
          esac
      - {name: wave, prepares: true, run: 'pip install -e ".[dev]"'}

jobs:
  tools: # Water and waveasm, where Wave's package looks for them.
    platforms: [cpu]
    areas: [water, waveasm, engine]
    not-inputs: &metadata [README.md, LICENSE] # pip only copies them into the package's metadata
    needs: [llvm, mlir-tools]
    timeout: 2h
    checkout: {depth: 0} # the package's version comes from the tags
    env: {WAVE_BUILD_WATER: 1, WAVE_BUILD_WAVEASM: 1, WAVE_LLVM_DIR: "${{ needs.llvm.path }}"}
    setup: &rust [{uses: actions-rust-lang/setup-rust-toolchain, with: {toolchain: stable}}]
    stages: [run: pip install --no-deps -e .]
    outputs: ["wave_lang/kernel/wave/{water_mlir/**,waveasm/**,execution_engine/*.so}"]

  keys: # A dry run of the GPU tests, which says what each would compile and launch.
    platforms: [cpu]
    matrix: {target: [gfx942, gfx950, gfx1201]}
    areas: [kernels]
    not-inputs: *metadata
    needs: [iree, "${{ matrix.target != 'gfx1201' && 'tools' || '' }}"]
    timeout: 2h
    checkout: {depth: 0}
    env: {WAVE_DEFAULT_ARCH: "${{ matrix.target }}"}
    setup: *rust
    outputs: ["build/keys/${{ matrix.target }}"]
    stages:
      - recipe: install
      - name: runtime
        env: &cached {WAVE_CACHE_ON: 1, WAVE_CACHE_DIR: "${{ scratch }}/wave-cache"}
        recipe: pytest
        with: {args: --run-e2e tests/kernel/runtime, write-keys: "build/keys/${{ matrix.target }}/runtime"}
      - name: e2e
        recipe: pytest
        with:
          args: -n 4 --run-e2e --run-expensive-tests -m "not no_gpu" tests/kernel
          write-keys: build/keys/${{ matrix.target }}/e2e

  test:
    areas: [kernels]
    not-inputs: *metadata
    timeout: 1h
    checkout: {depth: 0}
    setup: *rust
    platforms:
      cpu:
        areas: [kernels, host]
        needs: [iree, tools]
        env: {WAVE_TEST_WATER: 1, WAVE_TEST_DWARFDUMP: 1}
        setup:
          - {uses: actions-rust-lang/setup-rust-toolchain, with: {toolchain: stable}}
          - run: sudo apt-get update && sudo apt-get install -y dwarfdump
        stages:
          - recipe: install
          - {name: unit, recipe: pytest, with: {args: -n 4 --capture=tee-sys -vv tests/unittests}}
          - {name: iface, recipe: pytest, with: {args: -n 4 --capture=tee-sys -vv tests/mlir_wave_iface}}
          - {name: kernel, recipe: pytest, with: {args: -n 4 -vv --run-e2e -m no_gpu tests/kernel}}
          - {name: lit, recipe: lit, with: {paths: lit_tests}} # have git ignore its Output/ folders
          - {name: mypy, run: mypy}
      rdna4: {needs: [iree, keys@cpu/target=gfx1201]}
      cdna: {needs: [iree, tools, "keys@cpu/target=${{ platform.gpu }}"]}
    stages:
      - recipe: install
      - {name: gpu, prepares: true, run: python -c "import torch; print(torch.cuda.get_device_properties(0))"}
      - name: runtime
        env: *cached
        recipe: pytest
        with: {args: --timeout=300 --capture=tee-sys -vv --run-e2e --durations=100 tests/kernel/runtime}
        reuse-tests: &keyed
          keys: build/keys/${{ platform.gpu }}/runtime
          covers: ["wave_lang/**/*.{py,so}", "wave_lang/kernel/wave/{water_mlir,waveasm}/**"]
          traces: # What makes a test's inputs, launches its kernel or judges the result.
            - "{tests/kernel,wave_lang/runtime,wave_lang/kernel/wave/nn}/**/*.py"
            - wave_lang/kernel/wave/{iree_utils,waveasm_e2e}.py
            - wave_lang/kernel/wave/utils/{mxfp,reference_kernel,torch}_utils.py
      - name: e2e
        recipe: pytest
        with: {args: -n 4 --timeout=600 --capture=tee-sys -vv --run-e2e -m "not no_gpu" tests/kernel}
        reuse-tests:
          <<: *keyed
          keys: build/keys/${{ platform.gpu }}/e2e
          select: ${{ tier != 'presubmit' && '--run-expensive-tests' || '' }}

  water: &mlir-job
    platforms: [cpu]
    matrix: {shared_libs: [ON, OFF]}
    areas: [water]
    needs: [llvm, mlir-tools]
    timeout: 1h
    setup: *toolchain
    stages:
      - name: build
        recipe: mlir-project
        with:
          source: water
          shared: ${{ matrix.shared_libs }}
          flags: [-DMLIR_ENABLE_BINDINGS_PYTHON=ON, -DWATER_ENABLE_PYTHON=ON]
      # Shared libraries over a static LLVM register its options twice, so they are only linked.
      - name: test
        if: matrix.shared_libs == 'OFF'
        run: cmake --build "${{ scratch }}/build" --target check-water
      - {name: docs, run: 'cmake --build "${{ scratch }}/build" --target mlir-doc'}

  waveasm:
    <<: *mlir-job
    areas: [waveasm]
    stages:
      - {name: build, recipe: mlir-project, with: {source: waveasm, shared: "${{ matrix.shared_libs }}"}}
      - name: test
        if: matrix.shared_libs == 'OFF'
        run: cmake --build "${{ scratch }}/build" --target check-waveasm

  coverage:
    platforms: [cpu]
    areas: [water]
    needs: [llvm, mlir-tools]
    timeout: 1h
    outputs: [coverage-html]
    setup:
      - run: sudo apt-get update && sudo apt-get install -y ninja-build cmake clang lld llvm libclang-rt-dev
    stages:
      - name: build
        recipe: mlir-project
        with:
          source: water
          flags: [-DMLIR_ENABLE_BINDINGS_PYTHON=ON, -DWATER_ENABLE_PYTHON=ON, -DWATER_ENABLE_COVERAGE=ON]
      - name: test
        env: {LLVM_PROFILE_FILE: "${{ scratch }}/profiles/%p-%m.profraw"}
        run: cmake --build "${{ scratch }}/build" --target check-water
      - recipe: llvm-cov
        with: {binaries: ["${{ scratch }}/build/bin/water-opt"], sources: [water/lib, water/include]}

rules:
  - {name: drafts spare the GPUs, if: pr.draft, remove: [gpu]}
