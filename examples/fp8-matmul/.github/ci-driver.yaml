version: 1
name: FP8 matmul

# `rows` is how many rows of the left matrix the platform multiplies; the kernel takes any multiple
# of 256.
platforms:
  cpu: {runs-on: ubuntu-24.04, vars: {device: local-task, rows: 256}}
  mi325: {runs-on: linux-mi325-1gpu-ossci-iree-org, gpu: gfx942, vars: &hip {device: hip, rows: 1280}}
  mi35x: {runs-on: linux-mi35x-1gpu-ossci-iree-org, gpu: gfx950, vars: *hip}
  rdna4: {runs-on: [rdna4, self-hosted, Linux, X64, shark49], gpu: gfx1201, vars: *hip}

# gfx942 has only the FNUZ family of FP8 types, and the later GPUs only the OCP one.
env:
  FP8: ${{ (matrix.target || platform.gpu) == 'gfx942' && 'f8E4M3FNUZ' || 'f8E4M3FN' }}

ignore: ["*.md", .gitignore]
areas:
  kernel: [matmul.mlir, requirements-compiler.txt]
  check: [check_matmul.py, requirements-runtime.txt]

wheels:
  compiler: {requirements: requirements-compiler.txt}
  runtime: {requirements: requirements-runtime.txt}

jobs:
  compile:
    platforms: [cpu]
    matrix: {target: [gfx942, gfx950, gfx1201, host]}
    areas: [kernel]
    needs: [compiler]
    outputs: ["build/matmul.${{ matrix.target }}.vmfb"]
    timeout: 10m
    stages:
      - name: choose the FP8 type
        run: sed "s/^!fp8 = .*/!fp8 = $FP8/" matmul.mlir > "${{ scratch }}/matmul.mlir"
      - name: compile
        recipe: iree-compile
        with:
          sources: ${{ scratch }}/matmul.mlir
          targets: ${{ matrix.target }}
          flags: [--iree-codegen-enable-default-tuning-specs=true, --mlir-disable-threading]
          out: build

  e2e:
    platforms: [cpu, mi325, mi35x, rdna4]
    areas: [check]
    needs:
      - runtime
      - compile@cpu/target=${{ platform.gpu || 'host' }}
    timeout: 10m
    stages:
      - name: check the numbers
        run: >-
          python check_matmul.py build/matmul.${{ platform.gpu || 'host' }}.vmfb
          --device ${{ platform.vars.device }} --rows ${{ platform.vars.rows }}
          --type "$FP8" --tolerance 1e-2
        metrics:
          largest error: {from: output, regex: 'largest error: (\S+)'}
