"""Parameters, schedules, values and ways to follow a job, in the generated workflows under act.

act ends the whole run when a called workflow fails, so the failure here is an allowed one.
"""

import json

import pytest

from support.act import Act, in_a_network_of_its_own

pytestmark = pytest.mark.rig

MATRIX = """
nightly: {daily: "0 3 * * *", weekly: "0 5 * * 0"}
params:
  lint: {options: [good, bad]}
  note: {default: none}
platforms: {cpu: {runs-on: ubuntu-24.04}, arm: {runs-on: ubuntu-24.04}}
areas: {version: version, tests: tests}
jobs:
  lint:
    platforms: cpu
    when: [postsubmit, weekly]
    allow-failure: true
    stages: [run: "echo why=style >> $GITHUB_OUTPUT; test ${{ params.lint }} = good"]
  version:
    platforms: cpu
    areas: version
    when: postsubmit
    stages: [run: echo "number=$(cat version)" >> $GITHUB_OUTPUT]
  test:
    platforms: cpu
    areas: tests
    when: [presubmit, postsubmit]
    needs: version
    waits-for: lint
    matrix: {include: [{name: one, flags: -O2}]}
    setup: [{run: 'echo "setup: $NOTE"', env: {NOTE: "${{ params.note }}"}}]
    env: {NOTE: "${{ params.note }}"}
    stages:
      - {id: first, run: "echo x=${{ matrix.flags }} >> $GITHUB_OUTPUT"}
      - if: steps.first.outcome == 'success'
        run: echo "test ${{ needs.version.outputs.number }} ${{ steps.first.outputs.x }} ${{ github.event_name }} $NOTE"
  alert:
    platforms: cpu
    when: [postsubmit, weekly]
    needs: lint
    if-needs: failed
    stages: [run: "echo alert ${{ needs.lint.result }} ${{ needs.lint.outputs.why }}"]
  triage: {platforms: cpu, when: postsubmit, needs: lint, waits-for: test, if-needs: failed, stages: [run: "true"]}
  publish: {platforms: cpu, when: postsubmit, waits-for: triage, stages: [run: "true"]}
  summary:
    platforms: cpu
    when: [postsubmit, daily]
    waits-for: [lint, test]
    if-needs: any
    stages: [run: "echo summary ${{ needs.lint.result }} ${{ needs.test.result }} on-${{ schedule }}"]
  py3.12:
    when: daily
    platforms: [cpu, arm]
    stages: [run: "echo Tag=${{ platform.name == 'arm' && 'of-arm' || '' }} >> $GITHUB_OUTPUT"]
  idle:
    platforms: cpu
    when: daily
    needs: py3.12
    stages: [{if: "needs['py3.12'].outputs.none", run: "true"}]
  excused: {platforms: cpu, when: daily, allow-failure: true, stages: [run: "echo failed=why >> $GITHUB_OUTPUT; false"]}
  call.1:
    when: daily
    workflow: echo.yml
    needs: [py3.12@*, idle, excused]
    if-needs: any
    with:
      text: >-
        ${{ needs['py3.12'].outputs.tag }} ${{ needs['py3.12'].result }} ${{ needs.idle.result }}
        ${{ needs.excused.result }} ${{ needs.excused.outputs.failed }}
  plan:
    when: daily
    workflow: echo.yml
    needs: call.1
    with: {text: "again ${{ needs['call.1'].outputs.text }} ${{ needs.plan.outputs.tier }}"}
  list: {when: daily, workflow: echo.yml, with: {text: '["x", "$(touch pwned)"]'}}
  reader:
    platforms: cpu
    when: daily
    needs: [list, py3.12@*]
    setup:
      - if: contains(fromJSON(needs.list.outputs.text), 'x')
        env: {FIRST: "${{ fromJSON(needs.list.outputs.text)[0] }}"}
        run: printf '<%s>' $FIRST ${{ needs.list.outputs.text }} ${{ needs.list.outputs.none }}; echo
      - {if: "contains(fromJSON(needs.list.outputs.text), 'y')", run: "false"}
    stages: [run: "true"]
    after:
      - run: echo after ${{ needs['py3.12'].outputs.TAG }} ${{ needs['py3.12'].result }} ${{ needs.list.result }}
"""
ECHO = """
on:
  workflow_call:
    inputs: {text: {type: string}}
    outputs: {text: {value: "${{ jobs.echo.outputs.text }}"}}
jobs:
  echo:
    runs-on: ubuntu-24.04
    outputs: {text: "${{ steps.echo.outputs.text }}"}
    steps:
      - {id: echo, env: {TEXT: "${{ inputs.text }}"}, run: echo "text=$TEXT" | tee -a "$GITHUB_OUTPUT"}
"""
TEST = "test@cpu/name=one"


def test_the_generated_workflows_follow_the_matrix(request, project):
    if not in_a_network_of_its_own(request):
        return
    project.matrix(MATRIX)
    project.write({".github/workflows/echo.yml": ECHO})
    project("generate")
    main = project.commit({"version": "$(touch pwned) 1.0", "tests/a": ""})
    act = Act(project, request.getfixturevalue("github"))

    def dispatch(code=0, **inputs):
        return act("workflow_dispatch", {"ref": "refs/heads/main", "inputs": inputs}, code=code)

    log = dispatch(note="`id`")
    assert act.ran == {"lint@cpu", "version@cpu", TEST, "publish@cpu", "summary@cpu"}
    assert "| setup: `id`" in log and "| test $(touch pwned) 1.0 -O2 workflow_dispatch `id`" in log
    assert "| summary success success on-" in log and "5 passed, 10 skipped" in log

    log = dispatch(lint="bad", code=1)
    assert act.ran == {"lint@cpu", "version@cpu", "alert@cpu", "summary@cpu"}
    assert "| alert failure style" in log and "| summary failure skipped" in log
    assert "did not run: it waits for lint@cpu" in log and "it waits for triage@cpu" in log

    log = act("schedule", {"ref": "refs/heads/main", "schedule": "0 3 * * *"})
    on_cpu = {f"{job}@cpu" for job in ("summary", "py3.12", "idle", "excused", "reader")}
    assert act.ran == on_cpu | {"py3.12@arm"}
    assert '| <x><["x", "$(touch pwned)"]><>' in log and "| after of-arm success success" in log
    assert "| summary skipped skipped on-daily" in log
    assert "| text=again of-arm success skipped failure why nightly" in log

    project.git("switch", "--create", "topic")
    head = project.commit({"tests/a": "new"})
    repository = {"full_name": "o/r"}
    pull = {
        "number": 1,
        "base": {"ref": "main", "sha": main, "repo": repository},
        "head": {"ref": "topic", "sha": head, "repo": repository},
    }
    payload = {"action": "opened", "number": 1, "pull_request": pull}
    log = act("pull_request", payload, env={"CI_DRIVER_HOME": project.outside / "a-new-runner"})
    assert act.ran == {TEST}, json.loads((act.artifacts / "ci-plan/plan.json").read_text())
    assert "| test $(touch pwned) 1.0 -O2 pull_request none" in log
