"""No crash, full disk, damage, clock or variable brings back a pass that no longer holds."""

import hashlib
import json
import signal

import pytest

from support.project import flip_a_byte, wait_until


@pytest.fixture
def passed(project):
    project.stages("- run: test ! -e ../broken\n- {if: always(), run: source ../last}")
    project.commit({"../last": ""})
    project("run", "test")
    assert is_reused(project)
    return project


def is_reused(project, **options):
    return project.plan(changed=["x"], **options)["test@cpu"]["action"] == "reuse"


def entry_file(project, kind):
    files = project.store.glob("*/entry.json")
    return next(f for f in files if json.loads(f.read_text())["key"].startswith(kind))


def interrupt(project, how):
    project.write({"../last": "touch ../reached; sleep 60"})
    run = project.start("run", "test")
    wait_until(lambda: project.has("../reached"))
    run.send_signal(how)
    run.communicate()
    (project.outside / "reached").unlink()
    project.write({"../last": ""})


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_failure_outlives_the_end_of_its_own_run(passed, how):
    passed.write({"../broken": ""})
    interrupt(passed, how)
    assert not is_reused(passed)
    (passed.outside / "broken").unlink()
    interrupt(passed, signal.SIGTERM)
    assert not is_reused(passed)
    passed("run", "test")
    assert is_reused(passed)


def test_a_failure_voids_the_pass_even_if_its_retry_is_cancelled(project):
    project.stages("- {retries: 1, run: 'if rm ../broken; then exit 1; fi; source ../last'}")
    project.commit({"../last": ""})
    project("run", "test")
    project.write({"../broken": ""})
    interrupt(project, signal.SIGTERM)
    assert not is_reused(project)


def test_a_cancelled_run_that_found_nothing_leaves_the_pass(passed):
    interrupt(passed, signal.SIGTERM)
    assert is_reused(passed)


@pytest.mark.parametrize("option", ["--stage=test*", "--no-gpu-check"])
def test_the_failure_of_a_partial_run_voids_the_pass(passed, option):
    passed.write({"../broken": ""})
    passed("run", "test", option, code=1)
    assert not is_reused(passed)


def test_a_cancelled_run_does_not_bring_back_the_pass_that_another_hides(passed):
    passed.write({"../last": "touch ../waiting; sleep 60"})
    cancelled = passed.start("run", "test")
    wait_until(lambda: passed.has("../waiting"))
    passed.write({"../broken": ""})
    interrupt(passed.clone("other"), signal.SIGKILL)
    cancelled.terminate()
    cancelled.communicate()
    assert not is_reused(passed)


def test_a_failure_that_cannot_be_written_voids_the_pass(passed):
    passed.write({"../broken": ""})
    passed("run", "test", code=1)
    folder = entry_file(passed, "failure").parent
    (passed.outside / "broken").unlink()
    passed("run", "test")
    assert is_reused(passed)
    # A file in the place of the record's folder refuses even root.
    passed.write({"../broken": "", "../last": f"rm -r {folder}; touch {folder}"})
    assert "was not saved" in passed("run", "test", code=1).err
    folder.unlink()
    assert not is_reused(passed)


def test_a_damaged_failure_still_voids_the_pass_until_the_next(passed):
    passed.write({"../broken": ""})
    passed("run", "test", code=1)
    flip_a_byte(entry_file(passed, "failure"))
    assert not is_reused(passed)
    (passed.outside / "broken").unlink()
    passed("run", "test")
    assert is_reused(passed)


def redate(file, seconds):
    entry = json.loads(file.read_text())
    del entry["check"]
    entry["saved"] = int(entry["saved"]) + seconds + 0.5
    entry["check"] = hashlib.sha256(json.dumps(entry, separators=(",", ":")).encode()).hexdigest()
    file.write_text(json.dumps(entry))


def test_no_clock_decides_whether_the_pass_or_the_failure_came_last(passed):
    redate(entry_file(passed, "pass"), 300)
    assert is_reused(passed)
    passed.write({"../broken": ""})
    passed("run", "test", code=1)
    assert not is_reused(passed)
    redate(entry_file(passed, "failure"), 86400)
    (passed.outside / "broken").unlink()
    passed("run", "test")
    assert is_reused(passed)
    redate(entry_file(passed, "pass"), 86400)
    assert not is_reused(passed)


def test_a_local_pass_stands_only_under_the_same_variables(passed):
    assert is_reused(passed, env={"TERM": "dumb", "SSH_AUTH_SOCK": "/a", "OLDPWD": "/"})
    assert not is_reused(passed, env={"LANG": "tr_TR.UTF-8"})
    quick = {"PYTEST_ADDOPTS": "-k quick"}
    passed("run", "test", env=quick)
    assert is_reused(passed, env=quick) and not is_reused(passed)
    assert "differed in PYTEST_ADDOPTS" in passed("plan", "--changed-files", "-", input="x").err
    assert all(b"-k quick" not in f.read_bytes() for f in passed.store.rglob("*") if f.is_file())


def test_a_pass_without_one_of_its_secrets_is_not_recorded(project):
    project.stages("- run: 'true'", "platforms: cpu\nsecrets: HF_TOKEN")
    project.commit()
    assert "without the secret HF_TOKEN" in project("run", "test").err
    assert not is_reused(project)
    project("run", "test", env={"HF_TOKEN": "one-token"})
    assert is_reused(project, env={"HF_TOKEN": "another-token"})


def test_a_local_cache_build_takes_no_compiler_flags_from_the_shell(project):
    project.stages(
        "- run: echo $CFLAGS > ../test",
        "platforms: cpu\nneeds: llvm",
        "caches: {llvm: {path: out, env: {CXX: g++}, stages: [run: echo $CFLAGS $CXX $MAKEFLAGS > out]}}",
    )
    project.commit()
    done = project("run", "test", env={"CFLAGS": "-DNDEBUG", "CXX": "clang++", "MAKEFLAGS": "-j9"})
    assert "does not inherit CFLAGS" in done.out
    assert (project.read("out"), project.read("../test")) == ("g++ -j9\n", "-DNDEBUG\n")


DOWNLOAD = """
jobs:
  download: {platforms: cpu, reuse: %s, outputs: nightly, stages: [run: cp ../upstream nightly]}
  wrap: {platforms: cpu, needs: download, outputs: wrapped, stages: [run: echo wrap >> ../ran; cp nightly wrapped]}
  test: {platforms: cpu, needs: wrap, stages: [run: echo test >> ../ran; grep good wrapped]}
"""


@pytest.mark.parametrize("reuse", ["false", "presubmit"])
def test_a_need_that_ran_again_voids_its_dependants_unless_its_outputs_are_the_same(project, reuse):
    project.matrix(DOWNLOAD % reuse)
    project.commit({".gitignore": "nightly\nwrapped", "../upstream": "good"})
    project.git("switch", "--create", "topic")
    project.commit({"change": ""})
    project("run")
    project("run", "download")
    project("run")
    project("report")
    assert project.read("../ran").split() == ["wrap", "test"]

    project.write({"../upstream": "bad"})
    project("run", "download")
    project("run", code=1)
    project("report", code=1)


def test_the_same_outputs_bring_back_no_pass_that_has_failed_since_the_plan(project):
    project.matrix("""
        jobs:
          download:
            platforms: cpu
            reuse: false
            outputs: nightly
            stages:
              - run: touch nightly; while test -e "$PWD.hold"; do touch ../held; sleep 0.02; done
          test: {platforms: cpu, needs: download, stages: [run: test ! -e ../broken]}
    """)
    project.commit({".gitignore": "nightly"})
    project.git("switch", "--create", "topic")
    project.commit({"change": ""})
    project("run")
    project.write({"../project.hold": "", "../broken": ""})
    run = project.start("run")
    wait_until(lambda: project.has("../held"))
    project.clone("other")("run", "test", code=1)
    (project.outside / "project.hold").unlink()
    text = run.communicate()
    assert run.returncode == 1, text


def test_a_pass_on_a_part_of_a_needs_outputs_is_not_recorded(project):
    project.matrix("""
        jobs:
          build:
            platforms: cpu
            outputs: out
            stages: [{name: begin, run: echo good > out}, {name: end, run: echo bad > out}]
          test: {platforms: cpu, needs: build, stages: [run: grep good out]}
          last: {platforms: cpu, needs: test, stages: [{name: begin, run: "true"}]}
    """)
    project.commit({".gitignore": "/out"})
    project("run", "test", code=1)
    project("run", "build", "last", "--stage", "begin")
    assert not is_reused(project)
