version: 1
platforms: {cpu: {runs-on: x}}
jobs:
  windows: {workflow: windows.yml, needs: build, with: {v: "${{ needs.ccache.path }}"}}
  build:
    waits-for: [tset, test]
    matrix:
      cc: [gcc]
      include: [{cc: icx}, {cc: icx}, {name: big, parts: many}, clang]
    shards: ${{ matrix.parts }}
    after: [run: "echo ${{ steps.make.outputs.v }}"]
    stages:
      - {id: make, run: "make ${{ steps.later.outputs.x }}"}
      - {id: Make, if: "steps.make.outcome == 'passed'", run: make}
      - {id: later, name: "${{ steps.make.outcome }}", run: make}
  test:
    needs: [windows, alert]
    if-needs: always
    stages: [run: "echo ${{ needs.windows.outputs.v }}"]
  alert: {if-needs: failed, needs: ccache, setup: [run: "ls ${{ needs.ccache.path }}"], stages: [run: make]}
folders: {ccache: {env: CCACHE_DIR}}
values: {retry: "${{ github.run_attempt > 1 }}"}
