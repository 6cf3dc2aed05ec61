version: 1
platforms:
  cpu:
    runs-on: ubuntu-24.04
    container:
      image: ${{ env.IMAGE }}
      options: -v ${{ runner.temp }}:/tmp
      ports: 80
      env: {TEMP: "${{ runner.temp }}"}
      credentials: {user: me, password: "${{ secrets.REGISTRY }}"}
jobs:
  test:
    matrix: {shell: [bash, sh]}
    setup:
      - {if: secrets.HF_TOKEN != '', run: make}
      - {run: make, with: {a: b}}
      - {uses: actions/setup-python, working-directory: a, with: {python-version: [3.12]}}
      - {id: 1st, run: make, timeout-minutes: 5m}
      - {id: ci-driver, run: make, continue-on-error: maybe}
      - {id: twice, run: make, shell: "${{ matrix.shell }}"}
    after:
      - {id: Twice, run: make, env: {http_proxy: a, HTTP_PROXY: a}}
    stages: [run: make]
  docs:
    workflow: docs.yml
    with: {token: "${{ secrets.PAGES }}"}
