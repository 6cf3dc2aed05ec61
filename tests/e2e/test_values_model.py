"""Random edits and runs of jobs that pass values and follow each other, against a model.

A run is green exactly when every job would pass with the values that it would get now, whatever
was reused or skipped. The handler runs exactly when a job that it follows has not passed.
"""

import os
import random

import pytest

MATRIX = """
params:
  depth: {options: [quick, full]}
  seed: {default: one}
areas: {pick: pick, test: test, lint: lint, bench: bench}
jobs:
  lint: {platforms: cpu, areas: lint, stages: [run: grep -q good lint/style]}
  pick: {platforms: cpu, areas: pick, stages: [run: echo flag=$(cat pick/flag) >> $GITHUB_OUTPUT]}
  latest:
    platforms: cpu
    areas: pick
    reuse: false
    stages: [run: echo version=$(cat ../upstream) >> $GITHUB_OUTPUT]
  test:
    platforms: cpu
    areas: test
    needs: [pick, latest]
    waits-for: lint
    env: {SEED: "${{ params.seed }}"}
    stages:
      - id: probe
        if: needs.pick.outputs.flag != 'off'
        run: echo kind=$(cat test/kind) >> $GITHUB_OUTPUT
      - if: steps.probe.outcome == 'success'
        run: >-
          ! echo ${{ needs.pick.outputs.flag }} ${{ needs.latest.outputs.version }}
          ${{ steps.probe.outputs.kind }} $SEED | grep bad
  bench:
    platforms: cpu
    areas: bench
    if: params.depth == 'full'
    stages: [run: grep -q good bench/speed]
  summary:
    platforms: cpu
    areas: test
    needs: test
    if-needs: any
    stages: [run: "test ${{ needs.test.result }} != failure"]
  alert:
    platforms: cpu
    waits-for: [test, bench]
    if-needs: failed
    stages: [run: touch ../alerted]
"""
# The first choice of each is that of the default branch, where `bench` has never run.
CHOICES = {
    "lint/style": ["good", "good 2", "good", "bad"],
    "pick/flag": ["on", "fast", "off", "bad"],
    "test/kind": ["small", "large", "small", "bad"],
    "bench/speed": ["bad", "good"],
    "../upstream": ["1", "2", "1", "bad"],
    "depth": ["quick", "full"],
    "seed": ["one", "two", "one", "bad"],
}
PARAMS = ["depth", "seed"]
SEEDS = int(os.environ.get("MODEL_SEEDS", "3"))


def jobs_that_do_not_pass(state):
    values = [state[name] for name in ("pick/flag", "../upstream", "test/kind", "seed")]
    failures = {
        "test": state["lint/style"] == "bad" or (state["pick/flag"] != "off" and "bad" in values),
        "bench": state["depth"] == "full" and state["bench/speed"] == "bad",
    }
    return {job for job, fails in failures.items() if fails}


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_run_is_green_exactly_when_every_job_would_pass(project, seed):
    chance = random.Random(seed)
    state = {name: choices[0] for name, choices in CHOICES.items()}
    project.matrix(MATRIX)
    project.commit({name: text for name, text in state.items() if name not in PARAMS})
    project.git("switch", "--create", "topic")
    project.commit({"test/new": ""})
    story = []

    def run(*selectors):
        params = [f"--param={name}={state[name]}" for name in PARAMS]
        started = project.start("run", *selectors, *params)
        story.append((selectors, dict(state), started.communicate()))
        return started.returncode

    for _ in range(15):
        broken = [name for name, value in state.items() if value == "bad"]
        name = chance.choice(broken if broken and chance.random() < 0.5 else list(CHOICES))
        state[name] = chance.choice(CHOICES[name])
        if name not in PARAMS:
            project.write({name: state[name]})
        if chance.random() < 0.3:
            assert run(chance.choice(["pick", "latest", "test", "summary"])) in (0, 1), story[-1]
        (project.outside / "alerted").unlink(missing_ok=True)
        is_red = bool(jobs_that_do_not_pass(state))
        assert run() == int(is_red), story[-3:]
        assert (project.outside / "alerted").exists() == is_red, story[-3:]
