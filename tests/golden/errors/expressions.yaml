version: 1
platforms:
  cpu: {runs-on: x, vars: {python: 3.10}}
areas: {source: src}
caches:
  llvm: {path: llvm, stages: [run: "make ${{ tier }} ${{ platform.gpu }}"]}
jobs:
  test:
    matrix: {mode: [a, b]}
    needs: [llvm]
    areas: [source]
    setup:
      - {uses: someone/tool, if: platform.gpus > 0 && gihtub.ref}
    stages:
      - if: platform.name = 'cpu'
        run: |
          echo ${{ matrix.mode }}
          echo ${{ matrix.mood }} ${{ platform.vars.pyhton }}
          echo ${{ needs.lvm.path }} ${{ changed.sauce }}
      - run: echo "${{ pr.title }} ${{ github.sha }} ${{ each }}"
      - run: echo ${{ failure() }}
      - run: echo ${{ startWith(tier, "pre") }}
      - run: echo ${{ startWith(tier, 'pre') }}
      - {if: "${{ tier == 'nightly' }} && true", run: "echo ${{ tier"}
      - {if: tier == 'presumbit', run: make}
