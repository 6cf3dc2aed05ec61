import json

import pytest

from support.project import ROOT


def test_every_help_has_an_example(project):
    commands = project("completion", "bash", "--line=ci-driver ").out.split()
    assert {"plan", "run", "history"} < set(commands)
    for command in commands:
        assert f"Example:\n  ci-driver {command}" in project(command, "--help").out


@pytest.mark.parametrize(("env", "is_coloured"), [({}, True), ({"NO_COLOR": 1}, False)])
def test_a_terminal_gets_colour_unless_no_color_is_set(project, env, is_coloured):
    project.stages("- run: make")
    assert ("\x1b[" in project.on_a_terminal("stdout", "plan", env=env).shown) == is_coloured


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["paln"], "did you mean 'plan'"),
        (["plan", "--evnet-name", "push"], "did you mean '--event-name'"),
        (["plan", "--event-name", "pull-request"], "did you mean 'pull_request'"),
        (["plan", "--event", "nowhere.json"], "cannot read the event nowhere.json"),
        (["plan", "--event", ".github/ci-driver.yaml"], "is not valid JSON"),
        (["check", "--matrix", "nowhere.yaml"], "cannot read the matrix nowhere.yaml"),
        (["-C", "nowhere", "plan"], "cannot work in nowhere"),
        (["run", "tset"], "did you mean 'test'"),
        (["run", "-j", "0"], "--jobs"),
        (["plan", "test"], "write --select test"),
        (["store", "clean"], "{list,verify,gc,forget}"),
        ([], "Write a first matrix"),
        (["run", "--from-run", "5", "--test", "a"], "excludes"),
    ],
)
def test_an_error_in_the_call_exits_with_2(project, arguments, message):
    project.stages("- run: make")
    done = project(*arguments, code=2)
    assert message in done.err
    assert done.out == ""


def test_only_a_missing_default_matrix_points_to_init(project):
    assert "No such file or directory; `ci-driver init` writes one" in project("plan", code=2).err
    assert "init" not in project("plan", "--matrix", "other.yaml", code=2).err


def test_global_options_go_before_or_after_the_command(project):
    project.stages("- run: make")
    before = project("-C", project.root, "--json", "plan", cwd=project.outside).out
    assert before == project("plan", "--json", "-C", "project", cwd=project.outside).out


def test_colour_is_for_terminals_or_on_request(project):
    project.stages("- run: make")
    assert "\x1b" not in project("plan").text
    assert "\x1b[32mrun" in project("--color", "plan").out
    assert "\x1b" not in project("plan", "--color", "never").out


def test_check_suggests_a_pattern_that_looks_deeper(project):
    project.write({"t/ops/a.mlir": ""})
    areas = "areas: {a: ['*.mlir', 't/*.mlir', '!ops/a.mlir', '*.td', './*.c']}"
    project.stages("- run: make", "platforms: all\nareas: a", areas)
    findings = json.loads(project("check", "--json").out)["findings"]
    meant = [f"did you mean '{p}'?" for p in ["**/*.mlir", "t/**/*.mlir", "!**/ops/a.mlir"]]
    assert [finding["hint"] for finding in findings] == [*meant, "", ""]


def test_check_as_json(project):
    project.stages("- rnu: make")
    report = json.loads(project("check", "--json", code=2).out)
    (finding,) = [f for f in report["findings"] if f["severity"] == "error"]
    assert (report["ok"], finding["line"], finding["column"]) == (False, 11, 9)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_matrix_saved_on_windows_means_the_same(project, encoding):
    text = (ROOT / "matrices/wave.yaml").read_text()
    project.commit({".github/ci-driver.yaml": text})
    expected = project.plan(changed=["water/a"])
    project.write({".github/ci-driver.yaml": text.replace("\n", "\r\n").encode(encoding)})
    assert project.plan(changed=["water/a"]) == expected


@pytest.mark.parametrize("stage", ["\u00a0 - run: make", "-\u00a0run: make", "- run:\u00a0make"])
def test_a_no_break_space_in_the_layout_is_named(project, stage):
    project.stages(stage)
    assert "no-break space" in project("check", code=2).err
    project.stages("- run: 'echo a:\u00a0b'")
    project("check")


def test_store_alone_lists(project):
    assert project("store").out == project("store", "list").out
