import json
import shutil

import pytest

from support.project import ROOT

MATRIX = """
jobs:
  test: {platforms: cpu, stages: [{name: unit, run: "exit ${FAIL:-0}"}]}
  docs: {workflow: docs.yml, when: nightly}
"""


@pytest.fixture
def plan(project):
    project.matrix(MATRIX)
    project.commit()
    return project.save_plan("--event-name", "push")


def needs(**endings):
    endings = {"plan": "success", "test_cpu": "success", "docs": "skipped"} | endings
    jobs = {name.replace("_", "-"): {"result": ending} for name, ending in endings.items()}
    return {"CI_DRIVER_NEEDS": json.dumps(jobs)}


def test_green_needs_a_pass_for_every_planned_cell(project, plan):
    assert "planned, but it left no result" in project("report", "--plan", plan, code=1).out
    project("run", "--plan", plan, env={"FAIL": 1}, code=1)
    assert "stage 'unit' failed: exit code 1" in project("report", "--plan", plan, code=1).out
    project("run", "--plan", plan)
    assert project("report", "--plan", plan, env=needs()).out.endswith(
        "The gate is green: 1 passed, 1 skipped\n"
    )


def test_nothing_at_all_is_red(project):
    assert "nothing has run" in project("report", code=1).out


def test_a_result_for_another_fingerprint_is_red(project, plan):
    project("run", "--plan", plan)
    project.commit({"edit": ""})
    assert (
        "stale"
        in project("report", "--plan", project.save_plan("--event-name", "push"), code=1).out
    )


@pytest.mark.parametrize(
    "damage", [lambda text: text[:40], lambda text: text.replace('"schema": 1', '"schema": 9')]
)
def test_a_result_that_cannot_be_read_is_red(project, plan, damage):
    project("run", "--plan", plan)
    file = project.result_file()
    file.write_text(damage(file.read_text()))
    assert str(file) in project("report", "--plan", plan, code=1).out


@pytest.mark.parametrize("failures", [(1, 0), (0, 1)])
def test_the_newest_attempt_counts(project, plan, failures):
    for attempt, fail in [(10, failures[1]), (9, failures[0])]:
        project(
            "run",
            "--plan",
            plan,
            "--results",
            f"all/{attempt}",
            env={"FAIL": fail, "GITHUB_RUN_ATTEMPT": attempt},
            code=fail,
        )
    report = project("report", "--plan", plan, "--results", "all", "--json", code=failures[1])
    assert "all/10/" in json.loads(report.out)["cells"][0]["result"]


def test_a_passing_result_does_not_excuse_its_caller(project, plan):
    project("run", "--plan", plan)
    report = project("report", "--plan", plan, env=needs(test_cpu="failure"), code=1)
    assert "job 'test-cpu' ended as 'failure'" in report.out


def test_a_crashed_planner_is_red(project):
    assert (
        "cannot read the plan"
        in project("report", "--plan", "none.json", env=needs(plan="failure"), code=1).out
    )


@pytest.mark.parametrize(("ending", "code"), [("success", 0), ("failure", 1)])
def test_a_workflow_job_is_gated_by_how_it_ended(project, plan, ending, code):
    plan = project.save_plan("--event-name", "schedule")
    project("run", "--plan", plan)
    env = needs(docs=ending) | {"GITHUB_STEP_SUMMARY": "summary"}
    project("report", "--plan", plan, env=env, code=code)
    assert f"the gate is {['green', 'red'][code]}" in project.read("summary")


def test_locally_an_earlier_failure_on_the_same_files_still_counts(project):
    project.matrix(
        "jobs: {bad: {platforms: cpu, stages: [run: 'false']}, good: {platforms: cpu, stages: [run: 'true']}}"
    )
    project.commit()
    project("run", "bad", code=1)
    project("run", "good")
    assert "1 passed, 1 failed" in project("report", code=1).out


def test_locally_the_json_names_the_cells_whose_files_changed_since(project):
    project.stages("- run: 'true'")
    project.commit({"a": "1"})
    project("run", "test")
    assert json.loads(project("report", "--json").out)["outdated"] == []
    project.write({"a": "2"})
    assert json.loads(project("report", "--json", code=1).out)["outdated"] == ["test@cpu"]


def test_version_1_files_still_open(project):
    shutil.copytree(ROOT / "tests/golden/version-1", project.root, dirs_exist_ok=True)
    text = project("report", "--plan", "plan.json", "--results", ".", code=1).out
    assert "1 passed, 1 failed" in text and "stage 'unit' failed" in text


def test_a_stage_may_keep_a_result_json_of_its_own(project):
    project.stages("- run: mkdir $CI_DRIVER_ARTIFACTS; echo {} > $CI_DRIVER_ARTIFACTS/result.json")
    project("run")
    assert "1 passed" in project("report").out
