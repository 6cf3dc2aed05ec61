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
platforms: {cpu: {runs-on: ubuntu-24.04}}
areas: {version: version, tests: tests}
jobs:
  lint:
    when: [postsubmit, weekly]
    allow-failure: true
    stages: [run: "echo why=style >> $GITHUB_OUTPUT; test ${{ params.lint }} = good"]
  version:
    areas: version
    when: postsubmit
    stages: [run: echo "number=$(cat version)" >> $GITHUB_OUTPUT]
  test:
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
    when: [postsubmit, weekly]
    needs: lint
    if-needs: failed
    stages: [run: "echo alert ${{ needs.lint.result }} ${{ needs.lint.outputs.why }}"]
  triage: {when: postsubmit, needs: lint, waits-for: test, if-needs: failed, stages: [run: "true"]}
  publish: {when: postsubmit, waits-for: triage, stages: [run: "true"]}
  summary:
    when: [postsubmit, daily]
    waits-for: [lint, test]
    if-needs: any
    stages: [run: "echo summary ${{ needs.lint.result }} ${{ needs.test.result }} on-${{ schedule }}"]
"""
TEST = "test@cpu/name=one"


def test_the_generated_workflows_follow_the_matrix(request, project):
    if not in_a_network_of_its_own(request):
        return
    project.matrix(MATRIX)
    project("generate")
    main = project.commit({"version": "$(touch pwned) 1.0", "tests/a": ""})
    act = Act(project, request.getfixturevalue("github"))

    def dispatch(code=0, **inputs):
        return act("workflow_dispatch", {"ref": "refs/heads/main", "inputs": inputs}, code=code)

    log = dispatch(note="`id`")
    assert act.ran == {"lint@cpu", "version@cpu", TEST, "publish@cpu", "summary@cpu"}
    assert "| setup: `id`" in log and "| test $(touch pwned) 1.0 -O2 workflow_dispatch `id`" in log
    assert "| summary success success on-" in log and "5 passed, 2 skipped" in log

    log = dispatch(lint="bad", code=1)
    assert act.ran == {"lint@cpu", "version@cpu", "alert@cpu", "summary@cpu"}
    assert "| alert failure style" in log and "| summary failure skipped" in log
    assert "did not run: it waits for lint@cpu" in log and "it waits for triage@cpu" in log

    log = act("schedule", {"ref": "refs/heads/main", "schedule": "0 3 * * *"})
    assert act.ran == {"summary@cpu"} and "| summary skipped skipped on-daily" in log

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
