"""What GitHub refuses, drops or cuts short, and what the workflows do about it."""

import json
import re
import subprocess

import pytest

import yaml
from support.project import wait_until

CACHED = """
branches: [main, release]
caches: {llvm: {path: llvm, key: pin, stages: [run: mkdir llvm]}}
jobs: {test: {platforms: cpu, needs: llvm, stages: [run: make]}}
"""


def generated(project, name):
    project("generate")
    return yaml.safe_load(project.read(f".github/workflows/{name}.yml"))


def step_named(job, name):
    return next(step for step in job["steps"] if step.get("name", "").startswith(name))


def planned_cells(project, env):
    return json.loads(project.outputs("plan", env=env)["cells"])


def test_the_gate_is_told_each_result_and_no_outputs(project):
    project.matrix(
        "jobs:\n" + "".join(f"  {'j' * 60}{n}: {{workflow: w.yml}}\n" for n in range(256))
    )
    env = step_named(generated(project, "ci")["jobs"]["gate"], "Report")["env"]
    needs = {name: text for name, text in env.items() if name.startswith("CI_DRIVER_NEEDS")}
    assert all(len(text) < 21000 and "toJSON" not in text for text in needs.values())
    needs = {name: re.sub(r"\$\{\{.*?\}\}", "success", text) for name, text in needs.items()}
    plan = project.save_plan("--event-name", "push")
    project("report", "--plan", plan, env=needs)
    last = max(needs)
    project(
        "report",
        "--plan",
        plan,
        env=needs | {last: needs[last].replace("success", "failure")},
        code=1,
    )


def test_a_saved_cache_is_looked_up_again(project):
    project.matrix(CACHED)
    steps = generated(project, "ci-cpu")["jobs"]["cell"]["steps"]
    at = next(n for n, step in enumerate(steps) if "cache/save@" in step.get("uses", ""))
    save, check = steps[at : at + 2]
    assert check["if"] == save["if"]
    assert check["with"] == save["with"] | {"lookup-only": True, "fail-on-cache-miss": True}


def test_another_branchs_cache_key_does_not_start_with_mains(project):
    project.matrix(CACHED)
    project.commit({"pin": "1"})
    main, release = (
        planned_cells(project, project.push(branch))["test-cpu"][0]["restore"]["llvm"]["key"]
        for branch in ("main", "release")
    )
    assert main == f"ci-driver-llvm-{project.plan()['llvm@cpu']['fingerprint']}"
    assert not release.startswith(main)


def test_a_secrets_name_has_no_case(project):
    project.matrix("""
        jobs:
          a: {platforms: cpu, secrets: [HF_TOKEN], stages: [run: make]}
          b:
            platforms: cpu
            secrets: [hf_token]
            setup: [{run: make, env: {A: "${{ secrets.github_token }} ${{ secrets.Hf_Token }}"}}]
            stages: [run: make]
    """)
    assert list(generated(project, "ci")["jobs"]["b-cpu"]["secrets"]) == ["HF_TOKEN"]
    workflow = generated(project, "ci-cpu")
    assert list(workflow[True]["workflow_call"]["secrets"]) == ["HF_TOKEN"]
    run = step_named(workflow["jobs"]["cell"], "Run")
    assert [name for name in run["env"] if name.upper() == "HF_TOKEN"] == ["HF_TOKEN"]
    masked = [name for name in run["env"] if name.startswith("CI_DRIVER_SECRET_")]
    assert masked == ["CI_DRIVER_SECRET_HF_TOKEN"]
    script = run["run"].partition("ci-driver")[0] + "printenv hf_token"
    assert subprocess.check_output(["/bin/bash", "-c", script], env={"HF_TOKEN": "x"}) == b"x\n"


def test_a_job_may_use_its_platforms_step_id_and_its_numbers(project):
    project.matrix("""
        platforms: {cpu: {runs-on: x, vars: {wait: 5}, setup: [{id: Python, run: make}]}}
        jobs:
          a:
            setup: [{id: python, run: make, timeout-minutes: "${{ platform.vars.wait }}"}]
            stages: [run: make]
    """)
    first, second = generated(project, "ci-cpu")["jobs"]["cell"]["steps"][1:3]
    assert (first["id"], second["id"], second["timeout-minutes"]) == ("Python", "python-a-cpu", 5)


def test_githubs_clock_allows_for_the_wait_for_a_gpu(project):
    project.stages("- run: make", "platforms: [cpu, mi325]\ntimeout: 30m")
    cells = planned_cells(project, project.push())
    assert (cells["test-cpu"][0]["minutes"], cells["test-mi325"][0]["minutes"]) == (45, 405)


def test_no_output_holds_the_text_of_a_secret(project):
    project.matrix(CACHED)
    project.commit({"pin": "1"})
    env = project.push() | {"CI_DRIVER_S3_KEY_ID": "ci-driver", "CI_DRIVER_S3_SECRET": "test"}
    outputs = project.outputs("plan", env=env)
    assert not re.search("ci-driver|test", "".join(outputs.values()))
    assert json.loads(outputs["cells"]) == planned_cells(project, project.push())
    done = project("plan", env=env | {"CI_DRIVER_S3_KEY_ID": "submit"}, code=2)
    assert "'tier'" in done.err and "CI_DRIVER_S3_KEY_ID" in done.err


def test_a_cancel_reaches_a_cell_in_a_container(project):
    project.stages(
        "- run: touch ../started; sleep 600", top="platforms: {cpu: {runs-on: x, container: a}}"
    )
    job = generated(project, "ci-cpu")["jobs"]["cell"]
    project.write({"../plan/plan.json": json.dumps(project.plan("--event-name", "push"))})
    (project.outside / "ci-driver").symlink_to(project.binary)
    env = project.env | {
        "PATH": f"{project.outside}:{project.env['PATH']}",
        "RUNNER_TEMP": str(project.outside),
        "CI_DRIVER_CELL": "test@cpu",
        "CI_DRIVER_ONLY": "true",
    }

    def start(name):
        return subprocess.Popen(
            ["bash", "-ec", step_named(job, name)["run"]], cwd=project.root, env=env
        )

    with start("Run") as run:
        wait_until(lambda: project.has("../started"))
        with start("Stop") as stop:
            run.wait()
    assert (stop.returncode, project.result()["status"]) == (0, "cancelled")


WHEELS = """
wheels: {w: {github: {repo: o/r, workflow: ci.yml, artifact: wheels, ref: main}}}
jobs: {test: {platforms: cpu, needs: w, stages: [run: make]}}
"""


def test_runs_are_found_before_and_behind_githubs_search_index(project, github):
    project.matrix(WHEELS)
    github.add_run(1, days_ago=30)
    github.add_artifact(1, "wheels", {})
    for run in range(2, 103):
        github.add_run(run, "other", days_ago=1)
    assert project.plan()["pins"]["w"].startswith("run:1 ")
    github.add_run(200)
    github.add_artifact(200, "wheels", {})
    github.unindexed = {200}
    assert project.plan()["pins"]["w"].startswith("run:200 ")


def test_the_newest_artifact_is_the_last_created_whatever_its_id(project, github):
    project.matrix(WHEELS)
    github.add_run(1)
    newest = github.add_artifact(1, "wheels", {"a": "new"})
    github.add_artifact(1, "wheels", {"a": "old"}, days_ago=1)
    assert project.plan()["pins"]["w"].endswith(newest["digest"])


@pytest.mark.parametrize("refusals", [0, 1])
def test_a_signed_url_serves_every_part_until_it_is_refused(project, github, refusals):
    project.matrix(WHEELS)
    github.add_run(1)
    github.add_artifact(1, "wheels", bytes(17 << 20), file_name="notes.txt")
    statuses = iter([None, *[403] * refusals])
    github.blobs.refuse = lambda _: next(statuses, None)
    assert "has no .whl file" in project("run", code=1).text
    assert sum(path.endswith("/zip") for path in github.requests) == 1 + refusals
