"""The history with GitHub alone, where each run's gate uploads its records as one artifact."""

import json
import threading

import pytest

from support.github_api import timestamp

MATRIX = "jobs: {test: {platforms: cpu, shards: 2, stages: [run: 'true']}}"
RUNS_IN_A_FOLD = 32


def files_of(folder):
    return {
        str(file.relative_to(folder)): file.read_bytes()
        for file in folder.rglob("*")
        if file.is_file()
    }


@pytest.fixture
def play(project, github):
    """Does what a workflow run does, on new runners. Gives the gate's bundle: its name and files."""
    project.matrix(MATRIX)
    project.commit()

    def play(env, **origin):
        run = env["GITHUB_RUN_ID"]
        env = env | {"CI_DRIVER_HOME": project.outside / f"runner-{run}"}
        plan = project.save_plan("--no-reuse", env=env)
        project("run", "--plan", plan, env=env)
        outputs = project.outputs("report", "--plan", plan, env=env)
        name, files = (
            f"ci-{outputs['history']}",
            files_of(project.root / f".ci-driver/history/{run}"),
        )
        github.add_run(run, **origin)
        github.add_artifact(run, name, files)
        assert outputs["history-days"] == "90"
        return name, files

    return play


def run_ids(project, **options):
    done = project("history", "runs", "--json", **options)
    assert "warning" not in done.err
    return [run["run"] for run in json.loads(done.out)["runs"]]


def test_a_reader_takes_only_the_bundles_that_github_vouches_for(project, github, play):
    play(project.push("main", 1))
    play(project.pull(7, 2), branch="topic", event="pull_request")
    play(project.pull(8, 3, branch="other"), branch="other", event="pull_request")
    play(project.push("main", 4), repository="fork/r", event="pull_request")
    play(project.push("main", 5), branch="other", event="pull_request")

    assert run_ids(project) == [1, 1]
    assert run_ids(project, env=project.pull(7, 6)) == [2, 2, 1, 1]


def test_a_local_reader_finds_the_repository_by_its_remote(project, play):
    play(project.push("main", 1))
    del project.env["GITHUB_REPOSITORY"]
    assert run_ids(project) == []
    project.git("remote", "add", "origin", "git@github.com:o/r.git")
    assert run_ids(project) == [1, 1]


def test_folds_keep_a_long_history_within_few_requests(project, github, play):
    name, files = play(project.push("main", 1))
    for run in range(2, RUNS_IN_A_FOLD):
        github.add_run(run)
        github.add_artifact(run, name, files)
    assert play(project.push("main", 40))[0] == "ci-history-fold-branch.main"
    assert play(project.push("main", 41))[0] == name

    github.requests.clear()
    assert run_ids(project) == [41, 41, 40, 40, 1, 1]
    assert len(github.requests) == 4  # Two lists, the fold, and the run after it.

    github.requests.clear()
    next(project.store.parents[1].glob("history/v1/*/branch.main/*.sqlite")).unlink()
    assert len(run_ids(project)) == 6 and len(github.requests) == 2


def test_a_rerun_keeps_the_attempts_whose_artifacts_github_deleted(project, github, play):
    play(project.push("main", 1))
    github.artifacts.clear()
    play(project.push("main", 1) | {"GITHUB_RUN_ATTEMPT": 2})
    runs = json.loads(project("history", "runs", "--json").out)["runs"]
    assert [run["attempt"] for run in runs] == [2, 2, 1, 1]


def test_a_bundle_from_a_later_version_is_passed_over(project, github, play):
    name, _ = play(project.push("main", 1))
    github.add_run(2)
    github.add_artifact(2, name, {"bundle.json": '{"schema": 2}'})
    done = project("history", "runs", "--json")
    assert len(json.loads(done.out)["runs"]) == 2 and "leaves out a bundle" in done.err


def test_a_bundle_that_cannot_be_downloaded_hides_no_other_and_is_tried_again(
    project, github, play
):
    play(project.push("main", 1))
    play(project.push("main", 2))
    play(project.push("main", 3))
    middle = github.artifacts[1]
    middle["created_at"] = timestamp(days_ago=1)
    github.artifacts[2]["created_at"] = timestamp(days_ago=2)
    digest, middle["digest"] = middle["digest"], "sha256:" + "0" * 64
    done = project("history", "runs", "--json")
    assert [run["run"] for run in json.loads(done.out)["runs"]] == [3, 3, 1, 1]
    assert "the bundle of run 2" in done.err

    middle["digest"] = digest
    assert run_ids(project) == [3, 3, 2, 2, 1, 1]


def test_a_longer_keep_history_brings_the_older_bundles(project, github, play):
    play(project.push("main", 1))
    github.artifacts[0]["created_at"] = timestamp(days_ago=5)
    play(project.push("main", 2))
    project.matrix(f"keep-history: 1d\n{MATRIX}")
    assert run_ids(project) == [2, 2]
    project.matrix(MATRIX)
    assert run_ids(project) == [2, 2, 1, 1]


def test_a_download_that_stalls_does_not_hold_up_the_plan(project, github, play):
    play(project.push("main", 1))
    released = threading.Event()
    github.blobs.refuse = lambda _: released.wait() and 503
    try:
        done = project("plan", "--no-reuse", env=project.push("main", 2))
    finally:
        released.set()
    assert "the recent history was not all downloaded" in done.err
