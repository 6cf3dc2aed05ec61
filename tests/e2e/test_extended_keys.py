"""Caches whose builds open files that their `key` does not cover."""

import json
import shutil

import pytest

MATRIX = """
caches:
  llvm:
    path: llvm
    key: pin
    platform: cpu
    stages: [run: "echo llvm >> ../builds; sh build.sh; ${ALSO:-:}"]
  tools:
    path: tools
    key: pin
    needs: llvm
    platform: cpu
    stages: [run: "echo tools >> ../builds; mkdir tools; cp llvm/lib tools/lib"]
areas: {tests: tests}
ignore: flags
jobs:
  test: {platforms: cpu, areas: tests, needs: tools, stages: [run: cat tools/lib]}
"""
BOTH = {"llvm@cpu", "tools@cpu"}


@pytest.fixture(autouse=True)
def matrix(project):
    project.matrix(MATRIX)
    project.write({".gitignore": "/llvm\n/tools\n", "build.sh": "mkdir llvm; cat flags > llvm/lib"})
    project.commit({"pin": "17", "flags": "-O1"})


def builds(project):
    return project.read("../builds").split()


def to_build(project):
    return project.plan("--select=test").running - {"test@cpu"}


def lose_what_was_learnt(project):
    (entry,) = [
        entry
        for entry in project.store.glob("*/entry.json")
        if json.loads(entry.read_text())["key"].startswith("learnt-")
    ]
    shutil.rmtree(entry.parent)


def test_it_is_a_hit_until_a_file_that_it_opened_changes(project):
    assert "-O1" in project("run", "test").out
    assert to_build(project) == set()
    assert "-O1" in project("run", "test").out and builds(project) == ["llvm", "tools"]
    project.write({"flags": "-O2"})
    assert to_build(project) == BOTH
    assert "-O2" in project("run", "test").out and len(builds(project)) == 4


def test_it_is_a_hit_while_the_remote_is_down(project):
    share = project.outside / "share"
    share.mkdir()
    project.env["CI_DRIVER_STORE"] = str(share / "remote")
    project("run", "test")
    shutil.rmtree(share)
    assert to_build(project) == set()


def test_a_stray_file_does_not_come_back_with_the_build_once_it_is_forgotten(project):
    project.env["CI_DRIVER_STORE"] = str(project.outside / "remote")
    project.commit({"stray": ""})
    project("run", "test", env={"ALSO": "cat stray"})
    project("store", "forget")
    project("run", "test")
    assert project.plan()["learnt"]["llvm@cpu"]["undeclared"] == ["flags"]


def test_fetch_prints_the_key_that_it_is_stored_under(project):
    built, found = (json.loads(project("fetch", "llvm", "--json").out) for _ in range(2))
    assert (built["from"], found["from"]) == ("a build", "this machine's store")
    assert built["key"] == found["key"]


@pytest.mark.parametrize(("flags", "count"), [("-O1", 2), ("-O2", 4)])
def test_without_the_record_it_is_taken_only_for_the_same_files(project, flags, count):
    project("run", "test")
    lose_what_was_learnt(project)
    project.write({"flags": flags})
    assert to_build(project) == BOTH
    assert flags in project("run", "test").out and len(builds(project)) == count
    assert to_build(project) == set()


def test_jobs_that_miss_the_same_key_build_it_once(project):
    others = [project.clone(name) for name in "ab"]
    jobs = [other.start("fetch", "llvm", env={"ALSO": "sleep 0.5"}) for other in others]
    assert [job.communicate() and job.returncode for job in jobs] == [0, 0]
    assert [other.read("llvm/lib") for other in others] == ["-O1", "-O1"]
    assert builds(project) == ["llvm"]


def test_a_build_is_used_but_not_stored_if_what_it_opened_changed(project):
    done = project("run", "test", env={"ALSO": "sed -i s/1/2/ flags"})
    assert "it is not stored" in done.out and "-O1" in done.out
    assert not [entry for entry in project.entries() if entry["key"].startswith("ci-driver-")]


def test_two_runs_with_one_planned_key_each_get_their_own_build(project):
    project.env["CI_DRIVER_STORE"] = str(project.outside / "shared")
    runs = []
    for run, flags in enumerate(("-O2", "-O3"), 1):
        commit, env = project.commit({"flags": flags}), project.push(run=run)
        plan = project.save_plan(env=env).rename(project.outside / f"plan-{run}.json")
        runs.append((commit, flags, plan, env))

    for cell in ("llvm", "tools", "test"):
        for commit, flags, plan, env in runs:
            runner = project.clone(cell + flags, same_host=False)
            runner.git("checkout", commit)
            done = runner("run", cell, "--only", "--plan", plan, env=env)
            assert cell != "test" or flags in done.out
    assert builds(project) == ["llvm", "llvm", "tools", "tools"]

    later = project.plan(env=project.push(run=3))
    assert not later.running & BOTH
    assert runner.result()["observation"]["fingerprint"] == later["test@cpu"]["fingerprint"]


def test_a_workflow_dispatched_alone_takes_a_build_of_its_commit(project, github):
    env = project.push()
    plan = project.save_plan("--select=llvm", env=env)
    key = project.outputs("run", "llvm", "--plan", plan, env=env)["ci-driver-save-key"]
    github.caches = [{"key": key, "ref": "refs/heads/main"}]
    other = project.clone("other", same_host=False)
    assert other.plan("--select=tools", env=env)["llvm@cpu"]["action"] == "reuse"
    assert other.plan(env=env)["llvm@cpu"]["action"] == "run"
    other.commit({"flags": "-O2"})
    assert other.plan("--select=tools", env=env)["llvm@cpu"]["action"] == "run"


def test_a_saved_plan_finds_what_an_earlier_call_built_for_it(project):
    plan = project.save_plan("--select=test")
    for cell in ("llvm", "tools", "test"):
        done = project("run", cell, "--only", "--plan", plan)
    assert "-O1" in done.out and builds(project) == ["llvm", "tools"]


def test_an_older_workflow_saves_the_planned_key_and_later_commits_can_use_it(project):
    env = project.push() | {"CI_DRIVER_EXTENDS_KEYS": ""}
    assert "run `ci-driver generate`" in project("run", "llvm", env=env).out
    other = project.clone("other", same_host=False)
    other.commit({"flags": "-O2"})
    shutil.copytree(project.root / ".ci-driver/handover", other.root / ".ci-driver/handover")
    other("run", "tools", "--only", env=env)
    assert builds(project) == ["llvm", "tools"]
