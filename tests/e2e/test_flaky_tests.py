"""Flaky and broken tests, in `history tests` and beside a failure."""

import json

import pytest

from support.past import FILES, STAGE, Workflow, history, tell


def set_up(project, job="platforms: cpu", stage=STAGE, top=""):
    project.stages(stage, job, top)
    return project.commit(FILES)


def run(project, fails="", *arguments, code=None, **options):
    tell(project, fails=fails)
    project("run", "test", *arguments, code=int(bool(fails)) if code is None else code, **options)


def states(project):
    return {test["name"]: test["state"] for test in history(project, "tests")["tests"]}


def test_a_test_is_flaky_only_if_it_failed_and_passed_on_the_same_inputs(project):
    set_up(project)
    assert project("history", "tests").out == "No tests are recorded.\n"
    run(project)
    first = project.commit({"broken": "shaky"})
    run(project, code=1)
    project.commit({"other": ""})
    run(project, code=1)
    assert states(project) == {"shaky": "broken", "steady": "passing"}
    assert f"failing since {first[:10]}" in project("history", "tests").out

    project.commit({"broken": ""})
    run(project)
    assert states(project) == {"shaky": "passing", "steady": "passing"}

    run(project, "shaky")
    shaky, _ = history(project, "tests")["tests"]
    assert (shaky["state"], shaky["cell"], shaky["outcomes"]) == ("flaky", "test@cpu", "pffpk")
    assert (shaky["runs"], shaky["failures"], shaky["flakes"]) == (5, 3, 1)
    assert (shaky["message"], shaky["seconds"]) == ("off by one", 1.5)


def test_a_pass_on_a_retry_is_a_flake(project):
    set_up(project, stage="- {run: bash suite.sh; rm -f ../fails, junit: report.xml, retries: 1}")
    run(project, "shaky", code=0)
    assert states(project) == {"shaky": "flaky", "steady": "passing"}


def test_faults_chosen_tests_and_other_variables_are_no_evidence(project, gpus):
    gpus.add("gfx942")
    set_up(project, "platforms: mi325")
    run(project)
    tell(project, hangs="")
    run(project, "shaky", code=3)
    tell(project, hangs=None)
    run(project, "shaky", "--test", "shaky")
    assert states(project)["shaky"] == "passing"
    run(project, "shaky", env={"CFLAGS": "-O0"})
    assert states(project)["shaky"] == "broken"


def test_each_platform_has_its_own_record_and_a_removed_test_has_none(project, gpus):
    gpus.add("gfx942")
    set_up(project, "platforms: [cpu, mi325]")
    run(project)
    tell(project, fails="shaky")
    project("run", "mi325", code=1)
    found = [(t["cell"], t["target"], t["state"]) for t in history(project, "tests")["tests"]]
    assert found[0] == ("test@mi325", "gfx942", "flaky")
    assert [state for _, _, state in found[1:]] == ["passing"] * 3
    assert {t["cell"] for t in history(project, "tests", "cpu")["tests"]} == {"test@cpu"}

    project.commit({"names": "steady"})
    run(project)
    assert states(project) == {"steady": "passing"}


def test_the_entry_that_is_printed_quarantines_the_test(project):
    name = 'gemm[a*b,"c"]:#d'
    report = "<testsuite><testcase name='%s'>%s</testcase></testsuite>"
    stage = "- {run: cp ../report.xml ., junit: report.xml}"
    set_up(project, stage=stage)
    for problem in ("", "<failure/>"):
        tell(project, **{"report.xml": report % (name, problem)})
        project("run", "test", code=int(bool(problem)))
    printed = project("history", "tests").out
    project.stages(stage, top=printed[printed.index("\nquarantine:") :])

    assert "1 quarantined" in project("run", "test").out
    (test,) = history(project, "tests")["tests"]
    assert test["quarantined"] and test["quarantine_entry"] is None and test["flakes"] == 2


def test_entries_that_can_leave_the_quarantine_are_listed(project):
    top = """
        quarantine:
          - {tests: [old], reason: r, until: 2020-01-31}
          - {tests: [gone, steady, shaky], reason: r, until: 2999-01-01}
          - {tests: [unknown], platforms: mi325, reason: it has never run, until: 2999-01-01}
    """
    set_up(project, top=top)

    def stale():
        return {e["pattern"]: e["why"] for e in history(project, "tests")["stale_quarantine"]}

    run(project, "shaky", code=0)
    assert stale() == {"old": "expired", "gone": "unmatched"}
    for _ in range(29):
        run(project)
    assert stale() == {"old": "expired", "gone": "unmatched", "steady": "passing"}
    assert "'steady' has long been passing" in project("history", "tests").out


@pytest.mark.threads
@pytest.mark.parametrize("store", ["github", "folder"])
def test_the_gate_says_what_is_known_of_a_failure_and_stays_red(project, github, gpus, store):
    gpus.add("gfx942")
    top = f"store: {project.outside}/shared" if store == "folder" else ""
    set_up(project, "platforms: mi325", top=top)
    workflow = Workflow(project, github)
    for fails in ("", "shaky", ""):
        tell(project, fails=fails)
        workflow(code=int(bool(fails)))
    culprit = project.commit({"broken": "steady"})
    workflow(code=1)
    project.commit({"other": ""})
    workflow(code=1)

    project.commit({"topic": ""})
    tell(project, fails="shaky")
    summary = workflow(pull=7, code=1)
    assert "the gate is red" in summary
    assert "flaky on gfx942: 1 of its last 6" in summary
    assert f"failing on main since {culprit[:10]}" in summary

    # What a pull request saw is not main's to know.
    on_main = history(project, "tests", env=project.push("main", 99))["tests"]
    assert [(t["name"], t["outcomes"]) for t in on_main] == [
        ("steady", "pppff"),
        ("shaky", "pkppp"),
    ]


def test_a_local_report_has_the_notes_too_and_a_stage_without_tests_gets_them(project):
    project.stages("- {name: smoke, run: test ! -s ../fails}")
    project.commit()
    run(project)
    run(project, "now")
    assert "flaky on cpu: 1 of its last 2" in project("report", code=1).out
    (failure,) = json.loads(project("report", "--json", code=1).out)["failures"]
    assert failure["history"] == ["flaky on cpu: 1 of its last 2"]
    assert history(project, "tests")["tests"] == []
