# Parameters, schedules, values that pass between jobs, and every way to follow a job.
version: 1
nightly: {daily: "0 3 * * *", weekly: "0 5 * * 0"}
params:
  depth: {options: [quick, full], description: How much to test}
  verbose: {default: false}
  filter: {description: Only the tests that match}
values:
  depth: ${{ schedule == 'weekly' && 'full' || params.depth }}

platforms:
  cpu: {runs-on: ubuntu-24.04}

jobs:
  lint:
    allow-failure: true
    stages: [run: make lint]
  version:
    stages: [run: echo "number=$(git describe)" >> "$GITHUB_OUTPUT"]
  test:
    needs: version
    waits-for: lint
    matrix:
      cc: [gcc, clang]
      include: [{cc: clang, flags: -fsanitize=address}]
    setup:
      - run: echo "Testing ${{ github.head_ref }} at depth ${{ values.depth }}"
      - {shell: "/bin/bash -e {0}", run: "echo '${{ github.ref_name }}'"}
      - run: echo "${{ github.ref_name }} gets $(($(nproc) * 2)) workers"
      - if: params.verbose
        run: echo "$FILTER"
        env: {FILTER: "${{ params.filter }}"}
    stages:
      - run: make check VERSION=${{ needs.version.outputs.number }} FLAGS=${{ matrix.flags }}
  windows:
    workflow: ci_windows.yml
    when: [postsubmit, weekly]
    with: {depth: "${{ values.depth }}"}
  deploy:
    workflow: ci_windows.yml
    needs: [version, lint]
    with: {depth: "${{ needs.version.outputs.number }} ${{ needs.lint.result }}"}
  announce:
    needs: [version, deploy]
    setup:
      - if: needs.version.result == 'success' && needs.deploy.result == 'success'
        run: echo ${{ fromJSON(needs.version.outputs.number || '{}').major }}
    stages: [run: make announce]
  summary:
    needs: [version, test]
    if-needs: any
    stages: [run: "echo ${{ needs.version.outputs.number }} ${{ needs.test.result }}"]
  alert:
    when: nightly
    waits-for: [test, windows]
    if-needs: failed
    stages: [run: ci/alert]
