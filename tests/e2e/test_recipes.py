"""Each built-in recipe, against its real tool."""

import json
import subprocess

import pytest

PYTESTS = """
import pytest
def test_plain(): pass
@pytest.mark.parametrize("n", range(4))
def test_many(n): pass
@pytest.mark.gpu
def test_on_gpu(): assert 1 == 2
@pytest.mark.skip(reason="not today")
def test_skipped(): pass
"""
LIT = {
    "lit/lit.cfg.py": """
        import os, lit.formats
        config.name, config.suffixes = "suite", [".test"]
        config.test_format = lit.formats.ShTest()
        config.environment["PATH"] = os.environ["PATH"]
    """,
    "lit/plain.test": "RUN: true",
    "lit/unsupported.test": "REQUIRES: gpu\nRUN: false",
    "lit/python.test": "RUN: pytest %S/../test_it.py -m 'not gpu'",
    "test_it.py": PYTESTS,
}
CMAKE = """
cmake_minimum_required(VERSION 3.25)
project(p NONE)
enable_testing()
foreach(name a b c off)
  add_test(NAME ${name} COMMAND true)
endforeach()
add_test(NAME bad COMMAND sh -c "echo the reason; false")
set_tests_properties(off PROPERTIES DISABLED TRUE)
"""
ADD = """
func.func @main(%a: tensor<2xf32>) -> tensor<2xf32> {
  %sum = arith.addf %a, %a : tensor<2xf32>
  return %sum : tensor<2xf32>
}
"""


def counts(project, cell="test@cpu"):
    return tuple(project.result(cell)["tests"][key] for key in ("passed", "failed", "skipped"))


def cases(project, cell="test@cpu"):
    return {
        case["name"]: case for stage in project.result(cell)["stages"] for case in stage["cases"]
    }


def test_pytest_with_marks_by_platform(project, gpus):
    gpus.add("gfx942")
    project.write({"test_it.py": PYTESTS})
    project.stages(
        """- {recipe: pytest, with: {marks: "${{ platform.gpu && 'gpu' || 'not gpu' }}"}}""",
        "platforms: [cpu, mi325]",
    )
    assert "test_it::test_on_gpu: assert 1 == 2" in project("run", code=1).out
    assert (counts(project), counts(project, "test@mi325")) == ((5, 0, 1), (0, 1, 0))
    assert cases(project)["test_it::test_skipped"]["message"] == "not today"


def test_pytest_that_skips_everything_fails(project):
    project.write({"test_it.py": PYTESTS})
    project.stages('- {recipe: pytest, with: {args: "-q\\n-k skipped"}}')
    assert "0 tests ran" in project("run", code=1).out


def test_lit_as_the_one_entry_point(project):
    project.write(LIT)
    project.stages("- {recipe: lit, with: {paths: lit}}")
    project("run")
    assert counts(project) == (2, 0, 1)
    project.write({"test_it.py": PYTESTS.replace("plain(): pass", "plain(): assert False")})
    project("run", code=1)
    assert "test_plain" in cases(project)["suite.suite::python.test"]["message"]


def test_ctest(project):
    project.write({"CMakeLists.txt": CMAKE})
    project.stages("- run: cmake -B build -G Ninja\n- recipe: ctest")
    project("run", code=1)
    assert counts(project) == (3, 1, 1)
    assert "the reason" in cases(project)["bad"]["message"]


@pytest.mark.parametrize(
    ("stage", "total"),
    [
        ("{recipe: pytest, with: {args: test_it.py, marks: not gpu}}", 6),
        ("{recipe: lit, min-tests: 0, with: {paths: lit}}", 3),
        ("{recipe: ctest, with: {args: -E bad}}", 4),
    ],
)
def test_shards_run_every_test_exactly_once(project, stage, total):
    project.write(LIT | {"CMakeLists.txt": CMAKE})
    project.stages(f"- run: cmake -B build -G Ninja\n- {stage}", "platforms: cpu\nshards: 2")
    project("run")
    first, second = (set(cases(project, f"test@cpu/shard={n}")) for n in (1, 2))
    assert first and second and len(first | second) == len(first) + len(second) == total


@pytest.mark.parametrize(
    ("files", "stage", "cause"),
    [
        ({"test_it.py": "import absent"}, "recipe: pytest", "ModuleNotFoundError: No module named"),
        (
            LIT | {"test_it.py": "def test_a(): assert 1 == 2"},
            "{recipe: lit, with: {paths: lit/python.test}}",
            "assert 1 == 2",
        ),
        (
            LIT | {"lit/bad.test": "// RUN: cc -fsyntax-only -x c %s\nint a = b;"},
            "{recipe: lit, with: {paths: lit/bad.test}}",
            "bad.test:2:9: error: ",
        ),
        (
            {"CMakeLists.txt": CMAKE.replace("echo the reason", "seq 3; echo Assertion x failed")},
            "run: cmake -B build -G Ninja\n- recipe: ctest",
            "Assertion x failed",
        ),
    ],
)
def test_a_failure_opens_with_its_cause(project, files, stage, cause):
    project.write(files)
    project.stages(f"- {stage}")
    project("run", code=1)
    (failure,) = json.loads(project("report", "--json", code=1).out)["failures"]
    assert cause in failure["message"].splitlines()[0]


def test_googletests_own_report(project):
    project.write(
        {
            "t.cpp": '#include <gtest/gtest.h>\nTEST(S, Good) {}\nTEST(S, Bad) { FAIL() << "why"; }\nTEST(S, Skip) { GTEST_SKIP() << "no GPU"; }\nTEST(S, DISABLED_Off) {}\n'
        }
    )
    project.stages(
        "- {junit: r.xml, run: 'g++ t.cpp -lgtest -lgtest_main && ./a.out --gtest_output=xml:r.xml'}"
    )
    project("run", code=1)
    assert counts(project) == (1, 1, 2)
    assert "no GPU" in cases(project)["S::Skip"]["message"]


@pytest.mark.iree
def test_iree_compile_run_and_benchmark(project):
    project.write({"k/add.mlir": ADD, "k/twice.mlir": ADD})
    project.stages("""
        - {recipe: iree-compile, with: {sources: k/*.mlir, targets: [host, gfx942, sm_80]}}
        - recipe: iree-run
          with: &run {module: build/iree/add.host.vmfb, inputs: 2xf32=1 2, expected: 2xf32=2 4.005, tolerance: 0.01}
        - {recipe: iree-run, allow-failure: true, with: {<<: *run, tolerance: 0.001}}
        - recipe: iree-benchmark
          with: {module: build/iree/add.host.vmfb, inputs: 2xf32=1 2, flags: --benchmark_min_time=0.01s, max-ms: 9000}
        - {recipe: iree-compile, allow-failure: true, with: {sources: k/add.mlir, max-bytes: 10}}
    """)
    project("run")
    assert project.statuses() == ["passed", "passed", "failed", "passed", "failed"]
    stages = project.result()["stages"]
    sizes = {m["name"]: m["value"] for m in stages[0]["metrics"] if m["unit"] == "bytes"}
    module = project.root / "build/iree/twice.gfx942.vmfb"
    assert (len(sizes), sizes["size [k/twice.mlir, gfx942]"]) == (6, module.stat().st_size)
    assert b"gfx942" in module.read_bytes()
    assert stages[3]["metrics"][0]["value"] > 0
    assert "over its limit of 10" in stages[4]["reason"]


@pytest.mark.iree
def test_iree_compile_makes_the_same_modules_in_every_checkout_and_for_a_gpu_that_iree_lacks(
    project,
):
    project.stages("""
        - run: cp add.mlir "${{ scratch }}"
        - recipe: iree-compile
          dir: sub
          with: {sources: "${{ scratch }}/add.mlir", targets: [host, sm_90], out: .}
    """)
    project.commit({"add.mlir": ADD, "sub/keep": ""})
    other = project.clone("another checkout", same_host=False)
    assert "has no sm_90, so the module is compiled for sm_80" in project("run", "test").out
    other("run", "test")
    for module in ("sub/add.host.vmfb", "sub/add.sm_90.vmfb"):
        assert (project.root / module).read_bytes() == (other.root / module).read_bytes()
    assert b".target sm_80" in (project.root / "sub/add.sm_90.vmfb").read_bytes()


@pytest.mark.iree
def test_an_iree_tool_that_exits_with_0_having_checked_nothing_fails(project):
    # The matmul tool is in no wheel. It loads modules as iree-run-module does, and keeps its verdict.
    project.write({
        "add.mlir": ADD,
        "not-found": 'iree-run-module "${@:1:3}"; exit 0',
        "no-test": "",
        "one-test": "echo '--- TEST[matmul_1] ---' >&2",
        "wrong": "echo '--- TEST[matmul_1] ---' >&2; exit 1",
    })  # fmt: skip
    matmul = "- {recipe: iree-e2e-matmul, allow-failure: true, with: {matmul: m, calls: c, command: bash %s}}\n"
    project.stages(
        "".join(matmul % tool for tool in ("not-found", "no-test", "one-test", "wrong"))
        + "- {recipe: iree-compile, with: {sources: add.mlir}}\n"
        + "- {recipe: iree-benchmark, with: {module: build/iree/add.host.vmfb, function: ''}}"
    )
    assert "stopped at a NOT_FOUND" in project("run", code=1).out
    assert project.statuses() == ["failed", "failed", "passed", "failed", "passed", "failed"]


@pytest.mark.iree
def test_iree_compile_refuses_two_sources_of_one_name(project):
    project.write({"a/add.mlir": ADD, "b/add.mlir": ADD})
    project.stages("- {recipe: iree-compile, with: {sources: '*/add.mlir'}}")
    assert "would both be compiled to" in project("run", code=1).out


@pytest.mark.iree
@pytest.mark.rig
def test_iree_compile_from_before_the_flags_were_renamed(project):
    project.allow_the_index()
    project.write({"add.mlir": ADD, "old.txt": "iree-base-compiler==3.10.0"})
    stages = "- run: iree-compile --version\n- {recipe: iree-compile, with: {sources: add.mlir, targets: gfx942}}"
    project.stages(stages, "platforms: cpu\nneeds: old", "wheels: {old: {requirements: old.txt}}")
    assert "version 3.10" in project("run").out


def test_llvm_build_on_a_small_project_with_llvms_layout(project):
    source = project.outside / "llvm-project"
    project.write({"../llvm-project/llvm/CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.25)
        project(LLVM NONE)
        file(WRITE ${CMAKE_BINARY_DIR}/config "${LLVM_ENABLE_PROJECTS} ${LLVM_TARGETS_TO_BUILD} ${LLVM_DISTRIBUTION_COMPONENTS} ${EXTRA}")
        add_custom_target(stubs touch stubs.pyi)
        install(FILES ${CMAKE_BINARY_DIR}/config ${CMAKE_BINARY_DIR}/stubs.pyi DESTINATION lib)
        add_custom_target(install-distribution-stripped ${CMAKE_COMMAND} --install .)
    """})  # fmt: skip
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Pinned"]):
        project.git(*arguments, cwd=source)
    pinned = project.git("rev-parse", "HEAD", cwd=source)
    project.git("rm", "-r", "llvm", cwd=source)
    project.git("commit", "-m", "Later", cwd=source)
    later = project.git("rev-parse", "HEAD", cwd=source)
    project.write({"pin": f"# {later} is broken\r\n\r\n{pinned}\r\n".encode("utf-16")})
    project.matrix(f"""
        caches:
          llvm:
            path: install
            key: pin
            stages:
              - recipe: llvm-build
                with: {{commit-file: pin, repository: "file://{source}", projects: [mlir, lld], targets: [X86, AMDGPU],
                       components: [a, b], flags: -DEXTRA=x y, build-first: stubs}}
        jobs: {{test: {{platforms: cpu, needs: llvm, stages: [run: "true"]}}}}
    """)
    project("run")
    assert project.read("install/lib/config") == "mlir;lld X86;AMDGPU a;b x y"
    project.write({"pin": f"{pinned}\n{later}\n"})
    assert "pin holds more than one commit" in project("run", code=1).out


@pytest.mark.rig
@pytest.mark.parametrize("version", [14, 19])
def test_llvm_cov(project, version):
    project.write(
        {
            "src/a.c": "int main(int n, char** v) {\n  if (n > 5) {\n    return 1;\n  }\n  return 0;\n}\n",
            "lib/b.c": "int b(void) { return 0; }",
            "vendor/c.c": "int c(void) { return 0; }",
        }
    )
    clang = [f"clang-{version}", "-fprofile-instr-generate", "-fcoverage-mapping"]
    for arguments in (["src/a.c", "vendor/c.c"], ["-shared", "lib/b.c", "-o", "b.so"]):
        subprocess.run(clang + arguments, cwd=project.root, check=True)
    project.stages(f"""
        - {{run: ./a.out, env: {{LLVM_PROFILE_FILE: "${{{{ scratch }}}}/profiles/%p.profraw"}}}}
        - recipe: llvm-cov
          with: &cov {{binaries: [a.out, b.so], sources: [src, lib], suffix: "-{version}"}}
        - {{recipe: llvm-cov, allow-failure: true, with: {{<<: *cov, sources: scr}}}}
    """)
    assert "the source scr does not exist" in project("run").out
    folder = project.result_file().parent
    kept = json.loads((folder / project.result()["stages"][1]["coverage"][0]).read_text())
    assert [file["path"] for file in kept["files"]] == ["lib/b.c", "src/a.c"]
    lcov = next(folder.glob("*.original.lcov")).read_text()
    assert "DA:3,0\n" in lcov and "DA:5,1\n" in lcov
    assert (
        project.has("coverage-html/index.html") and "TOTAL" in (folder / "summary.md").read_text()
    )
