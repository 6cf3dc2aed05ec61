"""The keys file that the `ctest` recipe writes."""

import json
import os
import shutil

CMAKE = "cmake_minimum_required(VERSION 3.25)\nproject(p %s)\nenable_testing()\n"
WRITE_KEYS = "- {recipe: ctest, with: {write-keys: out/keys.jsonl}}"


def write_keys(project):
    """Gives the file's lines by test, and what the stage printed."""
    printed = project("run", "test").text
    lines = [json.loads(line) for line in project.read("out/keys.jsonl").splitlines()]
    assert [line["test"] for line in lines] == sorted({line["test"] for line in lines})
    return {line["test"]: line for line in lines}, printed


def files_by_test(project):
    return {name: set(line["files"]) for name, line in write_keys(project)[0].items()}


def listed(project, tests, files=(), links=None):
    """A project whose build folder has these tests, without CMake's help."""
    project.stages(WRITE_KEYS)
    project.write({"build/CTestTestfile.cmake": tests, **dict.fromkeys(files, "")})
    for link, target in (links or {}).items():
        (project.root / link).symlink_to(target)


def test_no_test_runs_and_the_build_is_left_as_it_was(project):
    listed(project, "add_test(a touch ran)\nadd_test(b false)")
    assert write_keys(project)[0].keys() == {"a", "b"}
    assert os.listdir(project.root / "build") == ["CTestTestfile.cmake"]
    assert project.result()["stages"][0].get("cases", []) == []


def test_a_python_module_is_named_with_its_package(project):
    listed(project, "add_test(module sh -m pkg.main)", ["build/pkg/main.py"])
    assert "build/pkg" in files_by_test(project)["module"]


def test_every_way_for_a_command_to_name_a_file(project):
    tests = f"""
        add_test(absolute cat {project.root}/data/a /etc/passwd)
        add_test(flags cat --module=m --input=2xf32=@../data/a -Iinclude "--files=m,x y")
        add_test(shell sh -c "cat<m && cat 'x y' *.txt")
        add_test(computed sh -c "cat $PWD/m `pwd`/t.txt $1/$2")
        add_test(wildcard sh -c "cat include/*.h")
        add_test(folder ls ../data ../data/a)
        add_test(absent cat other/job.vmfb --device=local-task)
        add_test(response cat @args.rsp)
        add_test(script sh ../scripts/check.sh)
        add_test(python cat ../scripts/check.py)
        add_test(links cat latest/m outside/w)
        add_test(links_in_a_folder ls v2)
        add_test(elsewhere cat a)
        set_tests_properties(elsewhere PROPERTIES WORKING_DIRECTORY {project.root}/data)
        add_test(properties true)
        set_tests_properties(properties PROPERTIES REQUIRED_FILES "m;later" ENVIRONMENT "A=include:../data/a"
          ENVIRONMENT_MODIFICATION "PATH=path_list_prepend:v2")
    """
    files = ["data/a", "build/m", "build/x y", "build/t.txt", "build/include/h.h", "build/v2/n"]
    links = {"build/latest": "v2", "build/v2/m": "../m", "build/outside": project.outside / "disk"}
    listed(project, tests, [*files, "scripts/helper.py", "scripts/unused.py", "../disk/w"], links)
    project.write(
        {
            "build/args.rsp": "--module=m\n",
            "scripts/check.sh": '. "$(dirname "$0")/lib.sh" # We include it. /* */',
            "scripts/lib.sh": "cat ../data/a",
            "scripts/check.py": "import os, helper",
        }
    )
    assert files_by_test(project) == {
        "absolute": {"data/a"},
        "flags": {"build/m", "data/a", "build/include", "build/x y"},
        "shell": {"build/m", "build/x y", "build/t.txt"},
        "computed": {"build/m", "build/t.txt"},
        "wildcard": {"build/include"},
        "folder": {"data"},
        "absent": {"build/other/job.vmfb"},
        "response": {"build/args.rsp", "build/m"},
        "script": {"scripts/check.sh", "scripts/lib.sh", "build/lib.sh", "data/a"},
        "python": {"scripts/check.py", "scripts/helper.py"},
        "links": {"build/latest", "build/v2/m", "build/m", "build/outside/w"},
        "links_in_a_folder": {"build/v2", "build/m"},
        "elsewhere": {"data/a"},
        "properties": {"build/m", "build/later", "build/include", "data/a", "build/v2"},
    }


def test_a_program_names_its_libraries_and_any_folder_gives_the_same_file(project):
    targets = """
        add_library(inner SHARED inner.c)
        set_target_properties(inner PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_SOURCE_DIR}/libs)
        add_library(outer SHARED outer.c)
        target_link_libraries(outer PRIVATE inner)
        add_library(opened MODULE inner.c)
        add_library(unused SHARED inner.c)
        add_executable(check check.c)
        target_link_libraries(check outer)
        add_test(NAME check COMMAND check --data=${CMAKE_SOURCE_DIR}/data.bin)
        add_test(NAME tool COMMAND sh -c "cat '${CMAKE_BINARY_DIR}/module'")
    """
    project.stages("- run: cmake -B build -G Ninja && ninja -C build\n" + WRITE_KEYS)
    project.commit(
        {
            "CMakeLists.txt": CMAKE % "C" + targets,
            "inner.c": "int inner() { return 0; }",
            "outer.c": "int inner(); int outer() { return inner(); }",
            "check.c": '#include <dlfcn.h>\nint outer(); int main() { dlopen("libopened.so", 1); return outer(); }',
        }
    )
    other = project.clone("deeper/another checkout", same_host=False)
    assert files_by_test(project) == {
        "check": {"build/check", "build/libouter.so", "build/libopened.so", "libs/libinner.so.1", "data.bin"},
        "tool": {"build/module"},
    }  # fmt: skip
    other("run", "test")
    assert other.read("out/keys.jsonl") == project.read("out/keys.jsonl")


def test_a_build_folder_on_another_disk_keeps_its_name(project):
    project.write({"../disk/m": "", "../disk/CTestTestfile.cmake": "add_test(a cat m)"})
    (project.root / "build").symlink_to(project.outside / "disk")
    project.stages(WRITE_KEYS)
    assert files_by_test(project) == {"a": {"build/m"}}


def test_a_key_follows_the_test_and_what_it_needs_and_nothing_else(project):
    tests = """
        add_test(fetch cat weights.bin)
        add_test(start cat server.cfg)
        add_test(stop echo stop)
        set_tests_properties(start PROPERTIES FIXTURES_SETUP server DEPENDS fetch)
        set_tests_properties(stop PROPERTIES FIXTURES_CLEANUP server)
        add_test(query cat query.txt)
        add_test(ping cat ping.txt)
        set_tests_properties(query ping PROPERTIES FIXTURES_REQUIRED server)
        add_test(alone true)
        set_tests_properties(alone PROPERTIES TIMEOUT 5 COST 1)
    """
    listed(project, tests)
    before, _ = write_keys(project)
    assert before["query"]["files"] == ["build/query.txt", "build/server.cfg", "build/weights.bin"]

    def changed_by(text):
        project.write({"build/CTestTestfile.cmake": text})
        after, _ = write_keys(project)
        return {name for name in before if before[name] != after[name]}

    newcomer = "add_test(new true)\nset_tests_properties(new PROPERTIES FIXTURES_REQUIRED server)"
    assert changed_by(newcomer + tests.replace("COST 1", "COST 2")) == set()
    assert changed_by(tests.replace("TIMEOUT 5", "TIMEOUT 6").replace("ping.txt", "-n")) == {
        "alone",
        "ping",
    }
    assert changed_by(tests.replace("echo stop", "echo end")) == {"start", "stop", "query", "ping"}
    project.write({"build/DartConfiguration.tcl": "TimeOut: 1\n"})
    assert changed_by(tests) == before.keys()
    project.write({"build/CTestCustom.cmake": ""})
    assert files_by_test(project)["alone"] == {"build/CTestCustom.cmake"}


def test_a_test_whose_inputs_are_unknown_gets_no_key(project):
    tests = """
        add_test(unfound only-on-the-gpu-runner m)
        add_test(after true)
        set_tests_properties(after PROPERTIES DEPENDS unfound)
        add_test(stray true)
        set_tests_properties(stray PROPERTIES DEPENDS unlisted)
        add_test(everything ls ..)
        add_test(damaged cat program)
    """
    listed(project, tests)
    project.write({"build/program": b"\x7fELF\2\1"})
    lines, printed = write_keys(project)
    assert list(lines.values()) == [
        {"test": name} for name in ("after", "damaged", "everything", "stray", "unfound")
    ]
    assert "after has no key, as CTest cannot find the program of unfound" in printed


def test_without_python_the_file_is_empty(project):
    tools = project.outside / "tools"
    tools.mkdir()
    for tool in ("bash", "ctest", "dirname", "mkdir"):
        (tools / tool).symlink_to(shutil.which(tool))
    listed(project, "add_test(a true)", ["out/keys.jsonl"])
    project.write({"out/keys.jsonl": '{"test": "a", "key": "stale"}\n'})
    assert "no test gets a key" in project("run", "test", env={"PATH": tools}).text
    assert project.read("out/keys.jsonl") == ""
