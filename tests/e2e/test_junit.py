import json
import os

import pytest

PASS = "<testcase name='a'/>"
FAIL = "<testcase name='b'><failure message='wrong'/></testcase>"
SKIP = "<testcase name='c'><skipped message='no GPU'/></testcase>"


def writes(cases, file="r.xml"):
    return f'echo "<testsuite>{cases}</testsuite>" > {file}'


@pytest.mark.parametrize(
    ("script", "keys", "reason"),
    [
        (writes(PASS + SKIP), "", ""),
        (writes(PASS + SKIP) + "; echo no GPU, skipping remaining tests", "", ""),
        (writes(PASS) + "; exit 2", "", "exit code 2"),
        (writes(PASS + FAIL), "", "1 test failed"),
        (writes(FAIL) + "; exit 1", "", "1 test failed"),
        (
            writes(SKIP),
            "",
            "0 tests ran and 1 skipped, but 'min-tests' is 1; 'c' was skipped: no GPU",
        ),
        (writes(SKIP), "min-tests: 0", ""),
        (writes(PASS), "min-tests: 2", "1 test ran and 0 skipped, but 'min-tests' is 2"),
        ("rm r.xml", "", "the JUnit report r.xml is missing"),
        ("true", "dir: .github", "the JUnit report .github/r.xml is missing"),
        ("true", "", "the JUnit report r.xml is left from an earlier run"),
        ("truncate --size=20 r.xml", "", "the JUnit report r.xml is not XML"),
    ],
)
def test_a_report_can_fail_a_stage_and_never_save_one(project, script, keys, reason):
    project.write({"r.xml": f"<testsuite>{PASS}</testsuite>"})
    project.stages(f"- junit: r.xml\n  {keys}\n  run: |\n    {script}")
    project("run", code=1 if reason else 0)
    assert project.result()["stages"][0]["reason"].startswith(reason)


def test_patterns_take_only_this_stages_reports_and_skips_keep_their_reasons(project):
    project.write({"out/old.xml": f"<testsuite>{FAIL}</testsuite>"})
    project.stages(
        f"- dir: out\n  junit: '*.xml'\n  run: |\n    {writes(PASS, '1.xml')}; {writes(SKIP, '2.xml')}"
    )
    project("run")
    assert project.result()["tests"] == {
        "passed": 1,
        "failed": 0,
        "skipped": 1,
        "flaky": 0,
        "reused": 0,
        "quarantined": 0,
    }
    assert project.result()["stages"][0]["cases"][1]["message"] == "no GPU"


@pytest.mark.parametrize(
    ("second", "code", "counts"),
    [
        (PASS + "<testcase name='b'/>", 0, (1, 0, 1)),
        ("<testcase name='b'/>", 0, (1, 0, 1)),
        (PASS, 1, (1, 1, 0)),
        (PASS + "<testcase name='b'><skipped/></testcase>", 1, (1, 1, 0)),
    ],
)
def test_a_retry_makes_a_test_flaky_only_if_it_then_passes(project, second, code, counts):
    project.stages(
        f"- junit: r.xml\n  retries: 1\n  run: |\n    if mkdir once; then {writes(PASS + FAIL)}; else {writes(second)}; fi"
    )
    project("run", code=code)
    tests = project.result()["tests"]
    assert (tests["passed"], tests["failed"], tests["flaky"]) == counts


@pytest.mark.parametrize("junit", ["${{ each }}.xml", "'*.xml'"])
def test_the_reports_of_items_count_once(project, junit):
    project.stages(
        f"- each: [x, y]\n  junit: {junit}\n  run: |\n    {writes(PASS, '${{ each }}.xml')}"
    )
    project("run")
    assert project.result()["tests"]["passed"] == 4  # Two items, and a test of each.


def test_items_that_write_one_report_are_each_judged_by_their_own(project):
    project.stages(
        f"- each: [x, y]\n  junit: r.xml\n  run: |\n    if [[ ${{{{ each }}}} == x ]]; then {writes(FAIL)}; else sleep 0.1; {writes(PASS)}; fi; sleep 0.3"
    )
    project("run", code=1)
    assert project.result()["stages"][0]["reason"] == "1 of 2 items failed; x: 1 test failed"


def test_cells_side_by_side_never_read_each_others_report(project):
    script = f"if [[ ${{{{ shard.index }}}} == 1 ]]; then {writes(SKIP)}; sleep 0.5; else sleep 0.2; {writes(PASS)}; fi"
    project.stages(f"- junit: r.xml\n  run: |\n    {script}", "platforms: cpu\nshards: 2")
    project("run", "-j", 2)
    assert project.result("test@cpu/shard=1")["tests"]["passed"] == 0


def at_line(line, body=""):
    return f"<testcase name='t' file='t.cpp' line='{line}'>{body}</testcase>"


@pytest.mark.parametrize(
    ("retried", "code", "outcomes"),
    [(10, 0, {"flaky", "passed"}), (40, 1, {"failed", "passed"})],
)
def test_a_failure_is_not_excused_by_another_test_of_its_name(project, retried, code, outcomes):
    first = writes(at_line(10, "<failure/>") + at_line(40))
    project.stages(
        f"- junit: r.xml\n  retries: 1\n  run: |\n    if mkdir once; then {first}; else {writes(at_line(retried))}; fi"
    )
    project("run", code=code)
    cases = {case["name"]: case["outcome"] for case in project.result()["stages"][0]["cases"]}
    assert set(cases.values()) == outcomes and cases["t (t.cpp:40)"] == "passed"


def test_a_failure_is_known_only_in_the_stage_that_had_it(project):
    def fail_in(*stages):
        stage = "- name: unit\n  if: always()\n  junit: ${{ temp }}/r.xml\n  run: |\n    %s\n"
        reports = (FAIL if n in stages else "<testcase name='b'/>" for n in (1, 2))
        project.stages("".join(stage % writes(cases, "${{ temp }}/r.xml") for cases in reports))
        project.commit()

    fail_in(1)
    project("run", "--event-name", "push", code=1)
    project("report", code=1)
    fail_in(1, 2)
    project("run", "test", code=1)
    report = json.loads(project("report", "--json", code=1).out)
    assert [failure["stage"] for failure in report["known_failures"]] == ["unit"]
    assert [failure["stage"] for failure in report["failures"]] == ["unit (2)"]


def test_a_huge_report_is_refused_unread(project):
    project.stages("- {run: truncate --size=2G r.xml, junit: r.xml}")
    process = project.start("run")
    _, status, usage = os.wait4(process.pid, 0)
    process.communicate()
    assert os.waitstatus_to_exitcode(status) == 1
    assert "larger than the limit of 1024 MiB" in project.result()["reason"]
    assert usage.ru_maxrss < 900 * 1024
