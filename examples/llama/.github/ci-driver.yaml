version: 1
name: Toy Llama

platforms:
  cpu: {runs-on: ubuntu-24.04}
  mi325: {runs-on: linux-mi325-1gpu-ossci-iree-org, gpu: gfx942}
  mi35x: {runs-on: linux-mi35x-1gpu-ossci-iree-org, gpu: gfx950}
  rdna4: {runs-on: [rdna4, self-hosted, Linux, X64, shark49], gpu: gfx1201}

# A file in no area would count for every cell, so that a new compiler alone would rerun `accuracy`.
ignore: ["*.md", .gitignore]
areas:
  compiler: [requirements-compiler.txt]
  check: [test_llama.py, requirements-runtime.txt]

assets:
  model:
    url: https://raw.githubusercontent.com/iree-org/iree-test-suites/612f93663b32ea86ea442e87be549f1056a5de1c/sharktank_models/llama3.1/assets/toy_llama.mlir
    sha256: 6eb3170f11fcd40d561e66214a1ce2d49277e8953950d96afc8ea0c9efd3a680
    made-by: sharktank.examples.export_paged_llm_v1, with batch size 1, on the weights
  weights:
    url: https://raw.githubusercontent.com/iree-org/iree-test-suites/612f93663b32ea86ea442e87be549f1056a5de1c/sharktank_models/llama3.1/assets/toy_llama.irpa
    sha256: 37f90b4754197b1e732c43010e3979223136d91f8c843998aa376afc8c997d09
    made-by: sharktank.models.llama.toy_llama

wheels:
  compiler: {requirements: requirements-compiler.txt}
  runtime: {requirements: requirements-runtime.txt}

jobs:
  compile:
    platforms: [cpu]
    matrix: {target: [gfx942, gfx950, gfx1201, host]}
    areas: [compiler]
    needs: [compiler, model]
    outputs: ["build/toy_llama.${{ matrix.target }}.vmfb"]
    timeout: 20m
    stages:
      - name: compile
        recipe: iree-compile
        with:
          sources: ${{ needs.model.path }}
          targets: ${{ matrix.target }}
          # With direct loads, IREE 3.14.0 crashes on this model for gfx950.
          flags: [--iree-llvmgpu-use-direct-load=false]
          out: build
          max-bytes: 4000000

  accuracy:
    platforms: [cpu, mi325, mi35x, rdna4]
    areas: [check]
    needs:
      - runtime
      - weights
      - compile@cpu/target=${{ platform.gpu || 'host' }}
    timeout: 10m
    stages:
      - name: cross entropy
        recipe: pytest
        with: {args: -s test_llama.py}
        reuse-tests: {traces: [test_llama.py]}
        env:
          LLAMA_MODULE: build/toy_llama.${{ platform.gpu || 'host' }}.vmfb
          LLAMA_WEIGHTS: ${{ needs.weights.path }}
          LLAMA_DEVICE: ${{ platform.gpu && 'hip' || 'local-task' }}
        metrics:
          cross entropy: {from: output, regex: 'cross entropy: (\S+)'}
