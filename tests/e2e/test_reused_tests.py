"""`reuse-tests` for `each`, and for tools that read `CI_DRIVER_TESTS`."""

import pytest

from support.cutoff import BUILD, Toy
from support.gpus import Gpus

ALL = ["add", "mul", "sub"]
EACH = """
      - name: check
        each: build/modules/*.vmfb
        run: bash runtime/check "${{ each }}"
        reuse-tests: {covers: [build/modules]}
"""
TOOL = """
      - name: check
        run: bash runtime/tool "${{ temp }}/report.xml"
        junit: ${{ temp }}/report.xml
        reuse-tests: {covers: [build/modules], keys: build/keys.jsonl}
"""
SILENT_TOOL = TOOL.replace("        junit: ${{ temp }}/report.xml\n", "")
SELECTING_TOOL = TOOL.replace(
    "keys.jsonl}", "keys.jsonl, select: \"${{ tier != 'presubmit' && '--slow' || '' }}\"}"
)
WRITE_KEYS = """
    for name in $(ls build/modules | sed s/.vmfb//); do
      echo "{\\"test\\": \\"$name\\", \\"files\\": [\\"build/modules/$name.vmfb\\"]}"
    done > build/keys.jsonl
"""
TOOL_FILES = {
    "compiler/build.sh": BUILD + WRITE_KEYS,
    "runtime/tool": """
        names=$(ls build/modules | sed s/.vmfb//)
        test -n "$CI_DRIVER_TESTS" && names=$(cat "$CI_DRIVER_TESTS")
        for name in $names; do
          if [[ $name == sub && -e runtime/sub-is-slow && $CI_DRIVER_SELECT != --slow ]]; then
            outcome='<skipped/>'
          elif bash runtime/check "build/modules/$name.vmfb"; then outcome=
          else outcome='<failure/>' code=1
          fi
          cases+="<testcase name='$name' time='60'>$outcome</testcase>"
        done
        echo "<testsuite>$cases</testsuite>" > "$1"
        exit "${code:-0}"
    """,
}
STAGES = pytest.mark.parametrize("stage", [EACH, TOOL, SILENT_TOOL], ids=["each", "tool", "silent"])


def keyed(project, stage=EACH, job="", before="", after="", platforms="cpu", files=None, top=""):
    text = f"  e2e:\n    platforms: {platforms}\n    areas: runtime\n    needs: compile\n"
    text += f"    {job}\n    stages:\n      {before}{stage}      {after}\n"
    own = TOOL_FILES if "keys:" in stage else {}
    return Toy(project, text, own | (files or {}), top)


def was_cut_off(project, cell="e2e@cpu"):
    return "cutoff" in project.result(cell)


@STAGES
def test_only_the_tests_whose_modules_changed_run(project, stage):
    toy = keyed(project, stage)
    assert toy.run() == ALL
    assert toy.run(edit={"kernels/mul.k": "good, but other"}) == ["mul"]
    assert toy.counts() == {"passed": 1, "reused": 2}
    assert toy.states()["e2e@cpu"] == "passed"
    assert toy.run(edit={"kernels/div.k": "good"}) == ["div"]

    toy.refactor()
    assert toy.run() == []
    assert toy.counts() == {"reused": 4}
    assert toy.states()["e2e@cpu"] == "reused"
    assert toy.left_to_run() == set()

    assert toy.run(edit={"runtime/new": ""}) == ["add", "div", "mul", "sub"]


@STAGES
def test_a_failed_test_runs_until_it_passes(project, stage):
    toy = keyed(project, stage)
    toy.run()
    assert toy.run(edit={"kernels/mul.k": "bad", "kernels/add.k": "good 2"}, code=1) == ALL[:2]
    # A tool without a report cannot say which of the two failed.
    again = ALL[:2] if stage == SILENT_TOOL else ["mul"]
    assert toy.run(code=1) == again
    assert toy.run(edit={"kernels/mul.k": "good 2"}) == again


@STAGES
@pytest.mark.parametrize("trouble", ["broken", "kill"])
def test_a_later_failure_voids_a_tests_pass(project, stage, trouble):
    toy = keyed(project, stage)
    toy.run()
    (toy.home / f"{trouble}-mul").touch()
    toy.run("e2e", edit={"kernels/add.k": "good 2"}, code=None)
    assert toy.code != 0
    (toy.home / f"{trouble}-mul").unlink()
    assert "mul" in toy.run(edit={"kernels/add.k": "good 3"})
    assert toy.run(edit={"kernels/add.k": "good 4"}) == ["add"]


def test_a_failure_of_one_chosen_test_voids_its_pass(project):
    toy = keyed(project)
    toy.run()
    (toy.home / "broken-mul").touch()
    toy.run("--test", "*mul*", code=1)
    (toy.home / "broken-mul").unlink()
    assert toy.run() == ["mul"]


def test_a_cells_pass_does_not_outlive_a_failure_of_one_of_its_tests(project):
    toy = keyed(project)
    toy.run()
    (toy.home / "broken-mul").touch()
    toy.run("--no-reuse", edit={"kernels/add.k": "good 2"}, code=1)
    assert toy.run(edit={"kernels/add.k": "good add\n"}, code=1) == ["mul"]


@pytest.mark.parametrize(
    ("entry", "settings"),
    [('"${{ workspace }}/build/modules/*.vmfb"', ""), ("build/modules/*.vmfb", "dir: build")],
)
def test_an_item_is_its_file_however_it_is_named(project, entry, settings):
    stage = EACH.replace("build/modules/*.vmfb", entry).replace(
        "runtime", "$GITHUB_WORKSPACE/runtime"
    )
    toy = keyed(project, f"{stage}        {settings}\n")
    toy.run()
    assert toy.run(edit={"kernels/mul.k": "good 2"}) == ["mul"]


def test_a_flaky_test_is_not_reused(project):
    flaky = 'test -e ~/tried || [[ $1 != *mul* ]] || { touch ~/tried; exit 1; }\necho "$1" >> ~/ran'
    toy = keyed(project, EACH + "        retries: 1\n", files={"runtime/check": flaky})
    toy.run()
    assert toy.run() == ["build/modules/mul.vmfb"]


def test_a_covered_file_that_no_test_names_counts_for_all_without_a_key(project):
    keys = """
        cp kernels/shared build/modules/.shared
        echo '{"test": "add", "key": "1"}
              {"test": "mul", "files": ["build/modules/mul.vmfb"]}
              {"test": "sub"}' > build/keys.jsonl
    """
    toy = keyed(project, TOOL, files={"compiler/build.sh": BUILD + keys, "kernels/shared": "1"})
    toy.run()
    assert toy.run(edit={"kernels/shared": "2"}) == ["mul", "sub"]
    assert toy.run(edit={"kernels/mul.k": "good 2"}) == ["mul", "sub"]
    assert toy.run(edit={"compiler/build.sh": BUILD + keys.replace('"1"', '"2"')}) == ["add"]


def test_an_item_that_is_a_link_counts_by_its_target(project):
    link = BUILD + "mv build/modules/add.vmfb build/modules/real; ln -s real build/modules/add.vmfb"
    toy = keyed(project, files={"compiler/build.sh": link})
    toy.run()
    assert toy.run(edit={"kernels/add.k": "bad"}, code=1) == ["add"]


def test_covered_sources_outside_the_areas_are_narrowed_too(project):
    stage = EACH.replace("build/modules/*.vmfb", "kernels/*.k").replace("build/modules", "kernels")
    toy = keyed(project, stage, files={"compiler/build.sh": "mkdir build; : > build/tool"})
    assert toy.run() == ["add.k", "mul.k", "sub.k"]
    assert toy.run(edit={"kernels/mul.k": "good 2"}) == ["mul.k"]


@pytest.mark.parametrize(
    ("spoil", "warning"),
    [
        ("rm build/keys.jsonl", "build/keys.jsonl"),
        (": > build/keys.jsonl", "build/keys.jsonl"),
        ("truncate --size=-9 build/keys.jsonl", "3"),
        ('sed -i 2s/files/files\\"/ build/keys.jsonl', "2"),
    ],
    ids=["missing", "empty", "cut short", "malformed"],
)
def test_a_bad_keys_file_runs_every_test(project, spoil, warning):
    toy = keyed(project, TOOL)
    toy.run()
    assert toy.run(edit={"compiler/build.sh": BUILD + WRITE_KEYS + "    " + spoil}) == ALL
    (line,) = [line for line in toy.text.splitlines() if "runs all its tests" in line]
    assert "warning" in line
    assert warning in line.partition("; so")[0]


def test_a_test_that_the_file_no_longer_lists_still_runs(project):
    toy = keyed(project, TOOL)
    toy.run()
    cut = {"compiler/build.sh": BUILD + WRITE_KEYS + "    sed -i 3d build/keys.jsonl"}
    assert "sub" in toy.run(edit=cut)
    assert toy.run(edit={"kernels/add.k": "good 2"}) == ["add", "sub"]
    assert "sub" in toy.run(edit={"kernels/sub.k": "bad"}, code=1)


def test_a_keys_file_that_lost_a_line_is_noticed_under_another_select(project):
    keys = BUILD + WRITE_KEYS.replace('\\"files', '\\"key\\": \\"k\\", \\"files')
    toy = keyed(project, SELECTING_TOOL, files={"compiler/build.sh": keys})
    toy.run("--event-name", "push")
    cut = {"kernels/sub.k": "bad", "compiler/build.sh": keys + "    sed -i 3d build/keys.jsonl"}
    assert toy.run(edit=cut, code=1) == ALL


def test_a_path_that_names_nothing_may_be_a_slip_for_a_covered_file(project):
    keys = WRITE_KEYS.replace('\\"files\\": [\\"build/', '\\"key\\": \\"k\\", \\"files\\": [\\"')
    toy = keyed(project, TOOL, files={"compiler/build.sh": BUILD + keys})
    toy.run()
    assert "mul" in toy.run(edit={"kernels/mul.k": "bad"}, code=1)


def test_a_keys_file_with_other_names_than_the_report_is_pointed_out(project):
    keys = BUILD + """echo '{"test": "ops :: add", "key": "1"}' > build/keys.jsonl"""
    toy = keyed(project, TOOL, files={"compiler/build.sh": keys})
    assert toy.run() == ALL
    assert "lists none of its tests" in toy.text


def test_a_new_covered_file_may_be_a_test_that_the_keys_file_lacks(project):
    keys = "".join(
        f"""echo '{{"test": "{name}", "key": "k"}}' >> build/keys.jsonl\n""" for name in ALL
    )
    toy = keyed(project, TOOL, files={"compiler/build.sh": BUILD + keys})
    toy.run()
    assert "div" in toy.run(edit={"kernels/div.k": "bad"}, code=1)


def test_any_field_of_a_tests_line_counts(project):
    toy = keyed(project, TOOL)
    toy.run()
    more = """    sed -i '2s/}/, "args": "-O3"}/' build/keys.jsonl"""
    assert toy.run(edit={"compiler/build.sh": BUILD + WRITE_KEYS + more}) == ["mul"]


@STAGES
def test_a_test_can_be_removed(project, stage):
    toy = keyed(project, stage)
    toy.run()
    (project.root / "kernels/sub.k").unlink()
    assert "sub" not in toy.run()
    assert toy.run(edit={"kernels/add.k": "good 2"}) == ["add"]


def test_items_that_share_their_reports_are_counted_together(project):
    stage = EACH.replace(
        'each }}"',
        """each }}"; echo '<testsuite><testcase name="t"/></testsuite>' > "build/r$$.xml\"""",
    )
    toy = keyed(project, stage + "        junit: build/r*.xml\n        min-tests: 3\n")
    toy.run()
    (project.root / "kernels/sub.k").unlink()
    toy.run(code=1)


def test_a_tool_that_drops_a_test_it_was_given_fails(project):
    tool = TOOL_FILES["runtime/tool"].replace('cat "$CI_DRIVER_TESTS"', "true")
    toy = keyed(project, TOOL, files={"runtime/tool": tool})
    toy.run()
    toy.run(edit={"kernels/mul.k": "bad"}, code=1)
    assert "its report lacks mul" in toy.text


def test_reused_tests_count_towards_the_minimum(project):
    toy = keyed(project, TOOL + "        min-tests: 3\n")
    toy.run()
    assert toy.run(edit={"kernels/mul.k": "good 2"}) == ["mul"]
    (project.root / "kernels/mul.k").unlink()
    toy.run(code=1)


def test_select_joins_no_key_but_a_skip_is_not_reused_for_a_wider_run(project):
    job = "reuse: [presubmit, postsubmit]"
    toy = keyed(project, SELECTING_TOOL, job, files={"runtime/sub-is-slow": ""})
    assert toy.run() == ["add", "mul"]
    assert toy.run(edit={"kernels/add.k": "good 2"}) == ["add"]
    assert toy.counts() == {"passed": 1, "reused": 1, "skipped": 1}
    assert toy.run("--event-name", "push") == ["sub"]


def test_other_stages_keep_the_cell_from_being_cut_off_unless_they_prepare(project):
    other = "- {name: other, run: echo other >> ~/ran, prepares: %s}"
    toy = keyed(project, before=other % "false")
    toy.run()
    assert toy.run(edit={"kernels/mul.k": "good 2"}) == ["mul", "other"]
    toy.refactor()
    assert toy.run() == []
    assert toy.run(edit={"kernels/mul.k": "good mul\n", "kernels/add.k": "good 2"}) == [
        "add",
        "other",
    ]
    assert toy.run(edit={"kernels/mul.k": "good 2"}) == ["other"]

    matrix = project.read(".github/ci-driver.yaml").replace("prepares: false", "prepares: true")
    toy.run(edit={".github/ci-driver.yaml": matrix})
    (project.root / "kernels/sub.k").unlink()
    assert toy.run() == []
    assert was_cut_off(project)


def test_tests_run_again_for_a_later_stage_that_found_fault_with_them(project):
    toy = keyed(project, after="- run: '! grep -q sub ~/ran || ! grep -q leak build/modules/*'")
    toy.run()
    assert toy.run(edit={"kernels/sub.k": "good, with a leak"}, code=1) == ["sub"]
    assert toy.run(code=1) == ALL


def test_a_later_stage_that_misses_the_reused_tests_fails_only_once(project):
    toy = keyed(project, after="- run: grep -q add ~/ran")
    toy.run()
    assert toy.run(edit={"kernels/mul.k": "good 2"}, code=1) == ["mul"]
    assert toy.run() == ALL


@STAGES
def test_shards_divide_what_is_left_and_an_empty_one_does_not_run(project, stage):
    toy = keyed(project, stage, "shards: 2")
    assert toy.run() == ALL
    first, second = (cell["id"] for cell in project.plan()["cells"] if cell["job"] == "e2e")
    assert toy.run(edit={"kernels/add.k": "good 2", "kernels/sub.k": "good 2"}) == ["add", "sub"]
    assert toy.counts(first)["passed"] == toy.counts(second)["passed"] == 1
    assert toy.states() == {"compile@cpu": "passed", first: "passed", second: "passed"}
    assert toy.run(edit={"kernels/mul.k": "good 2"}) == ["mul"]
    assert toy.states() == {"compile@cpu": "passed", first: "passed", second: "reused"}
    assert toy.run("e2e") == ALL
    assert set(toy.states().values()) <= {"passed", "reused"}


def test_a_pass_stands_for_no_other_target_or_driver(project):
    gpus = Gpus(project.outside / "sysroot")
    gpus.add("gfx942")
    gpus.write("sys/module/amdgpu/version", "6.10.5\n")
    toy = keyed(project, platforms="[mi325, rdna4]")
    assert toy.run() == ALL
    gpus.add("gfx1201")
    toy.refactor()
    assert toy.run() == ALL
    assert was_cut_off(project, "e2e@mi325")
    gpus.write("sys/module/amdgpu/version", "6.12.0\n")
    assert toy.run(edit={"kernels/add.k": "good 2"}) == sorted(ALL * 2)
    assert "passed on another GPU or driver" in toy.text


def test_an_items_metrics_are_carried_and_a_stages_limits_need_all_its_tests(project):
    metric = "        metrics: {size: {from: size, file: '%s', max: 20}}\n"
    toy = keyed(project, EACH + metric % "${{ each }}")
    toy.run()
    toy.run(edit={"kernels/mul.k": "good 2"})
    assert len(project.result("e2e@cpu")["stages"][0]["metrics"]) == 3

    matrix = project.read(".github/ci-driver.yaml").partition("      - name: check")[0]
    matrix += TOOL + metric % "build/modules/mul.vmfb"
    toy.run(edit=TOOL_FILES | {".github/ci-driver.yaml": matrix})
    assert toy.run(edit={"kernels/mul.k": "good, but far too long"}, code=1) == ALL


def test_a_damaged_ledger_reuses_nothing(project):
    toy = keyed(project)
    toy.run()
    (entry,) = (e for e in project.store.glob("*/entry.json") if "pass-tests-" in e.read_text())
    for blob in set(entry.parent.iterdir()) - {entry}:
        blob.write_text("damaged")
    assert toy.run(edit={"kernels/mul.k": "good 2"}) == ALL
    assert toy.run(edit={"kernels/mul.k": "good 3"}) == ["mul"]


def test_a_postsubmit_run_runs_all_and_counts_its_misses(project):
    toy = keyed(project)
    toy.run()
    (toy.home / "broken-sub").touch()
    assert toy.run("--event-name", "push", edit={"kernels/mul.k": "good 2"}, code=1) == ALL
    (stage,) = project.result("e2e@cpu")["stages"]
    assert (stage["would_reuse"], stage["missed"]) == (2, 1)


def test_why_says_what_differs_for_a_test(project):
    toy = keyed(project, TOOL)
    toy.run()
    toy.run("compile", edit={"kernels/mul.k": "good 2"})
    assert "build/modules/mul.vmfb" in project("why", "e2e", "--test", "mul").out
    assert "same inputs" in project("why", "e2e", "--test", "add").out
    forecast = project.plan()["e2e@cpu"]["forecast"]
    assert (forecast["tests_to_run"], forecast["tests_reused"]) == (1, 2)
    assert forecast["seconds_saved"] == 120
    project.write({"kernels/mul.k": "good 3"})
    assert "not known yet" in project("why", "e2e", "--test", "mul", code=2).err
