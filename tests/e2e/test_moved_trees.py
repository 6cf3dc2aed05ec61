"""Outputs and caches work in another workspace, whatever links and paths they hold."""

import os
import shutil

import pytest

PRODUCERS = {
    "outputs": "jobs:\n  make: {platforms: cpu, outputs: out, stages: [run: bash make.sh]}",
    "cache": "caches:\n  make: {path: out, key: pin, stages: [run: bash make.sh]}\njobs:",
}
TEST = "\n  test: {platforms: cpu, needs: make, stages: [run: bash check.sh]}"


@pytest.fixture(params=PRODUCERS)
def producer(request, project):
    project.matrix(PRODUCERS[request.param] + TEST)
    project.write({".gitignore": "/out\n/build\n", "pin": "1"})


def make_here(project, files):
    """Returns the options that bring what it made to another workspace."""
    project.commit(files)
    options = [
        "--plan",
        project.save_plan("--event-name", "push"),
        "--results",
        project.outside / "results",
    ]
    project("run", "make", *options)
    return ["run", "test", "--only", *options]


@pytest.mark.parametrize(
    "make",
    [
        "mkdir -p ~/base; echo 1 > ~/base/tool; ln -s ~/base/tool ~/base/again; ln -s ~/base out",
        "mkdir out build; echo 1 > build/t; ln -s ../build/t out/tool; ln -s tool out/again",
        'mkdir out; echo 1 > out/tool; ln -s "$PWD/out/tool" out/again; ln -s .. out/up; ln -s . out/here',
        'mkdir out; ln -s "$PWD/pin" out/tool; ln -s ../pin out/again; ln -s /usr/bin out/bin',
    ],
)
def test_links_lead_to_the_same_content_elsewhere(project, producer, make):
    test = make_here(project, {"make.sh": make, "check.sh": "grep 1 out/tool && grep 1 out/again"})
    other = project.clone("other")
    shutil.rmtree(project.root)
    shutil.rmtree(project.outside / "home/base", ignore_errors=True)
    other(*test)
    assert "/usr/bin" not in make or os.readlink(other.root / "out/bin") == "/usr/bin"


def test_a_build_tree_runs_its_own_tests_and_libraries(project, producer):
    test = make_here(
        project,
        {
            "make.sh": """
                mkdir -p out/lib
                cc -shared -o out/lib/libanswer.so -x c - <<< 'int answer(void) { return 0; }'
                cc -o out/test -x c - -Lout/lib -lanswer -Wl,-rpath,$PWD/out/lib <<< 'int answer(void); int main(void) { return answer(); }'
                echo "add_test(answer $PWD/out/test)" > out/CTestTestfile.cmake
                echo "-I$PWD/include /usr$PWD ${PWD}2" > out/flags
            """,
            "check.sh": "ctest --test-dir out --no-tests=error",
        },
    )
    other = project.clone("a-workspace-with-a-longer-path")
    shutil.rmtree(project.root)
    other(*test)
    assert other.read("out/flags") == f"-I{other.root}/include /usr{project.root} {project.root}2\n"


def test_a_path_that_is_compiled_in_is_named(project, producer):
    test = make_here(
        project, {"make.sh": 'mkdir out; printf "\\0$PWD/data" > out/tool', "check.sh": ""}
    )
    assert f"out/tool was built in {project.root}" in project.clone("other")(*test).err


def test_older_content_put_back_makes_build_tools_rebuild(project, producer):
    project.commit(
        {
            "make.sh": "mkdir out; cp pin out/version.h; touch --date 2001-01-01 out/old.h",
            "check.sh": "make --file app.mk",
            "app.mk": "../app: out/version.h; cp $< $@; echo >> ../compiles",
        }
    )
    project.git("switch", "--create", "topic")
    for pin in ("19", "20", "19", "19"):
        project.write({"pin": pin})
        project("run", "test")
        assert project.read("../app") == pin
    assert project.read("../compiles") == "\n" * 3
    assert not project.has(".ci-driver/replaced")

    project.write({"pin": "21"})
    project("run", "make", "test", "--stage", "*")
    project.write({"pin": "19"})
    project("run", "test")
    assert project.read("../app") == "19"


@pytest.mark.parametrize(("prefix", "name"), [("\\0", "other"), ("", "with space")])
def test_outputs_that_may_not_work_in_another_work_tree_are_made_again(project, prefix, name):
    project.matrix(PRODUCERS["outputs"] + TEST)
    project.commit(
        {
            ".gitignore": "/out",
            "make.sh": f'mkdir out; printf "{prefix}%q" "$PWD" > out/home',
            "check.sh": 'grep --text --fixed-strings "$(printf %q "$PWD")" out/home',
        }
    )
    project("run", "test")
    again = project.clone(name)("run", "test", "--changed-files", "-", input="make.sh")
    assert "so it runs again here" in again.err
