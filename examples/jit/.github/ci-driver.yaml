version: 1
name: Ripple

platforms:
  cpu: {runs-on: ubuntu-24.04}
  mi325: {runs-on: linux-mi325-1gpu-ossci-iree-org, gpu: gfx942}
  rdna4: {runs-on: [rdna4, self-hosted, Linux, X64, shark49], gpu: gfx1201}

env:
  RIPPLE_TARGET: ${{ matrix.target || platform.gpu || 'host' }}

ignore: ["*.md"]
areas:
  code: [ripple, tests, pytest.ini, requirements.txt]

wheels:
  iree: {requirements: requirements.txt}

jobs:
  # A dry run, on a CPU: what would each test compile and launch on each target?
  keys:
    platforms: [cpu]
    matrix: {target: [host, gfx942, gfx1201]}
    areas: [code]
    needs: [iree]
    outputs: ["build/keys.${{ matrix.target }}.jsonl"]
    timeout: 10m
    stages:
      - name: write the keys
        recipe: pytest
        with: {write-keys: "build/keys.${{ matrix.target }}.jsonl"}

  e2e:
    platforms: [cpu, mi325, rdna4]
    areas: [code]
    needs:
      - iree
      - keys@cpu/target=${{ platform.gpu || 'host' }}
    timeout: 10m
    stages:
      - name: test
        recipe: pytest
        reuse-tests:
          keys: build/keys.${{ platform.gpu || 'host' }}.jsonl
          # The compiler matters to a test only through what that test notes.
          covers: [ripple/compiler]
          # The rest matters to the tests that ran it, function by function.
          traces: ["ripple/runtime/*.py", "tests/*.py"]
          select: ${{ tier == 'presubmit' && '-m "not slow"' || '' }}
