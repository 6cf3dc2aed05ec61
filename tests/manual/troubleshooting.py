"""One scene for each entry of docs/troubleshooting.md.

A scene causes the trouble, and yields for the page to show the message. At the page's
`<!-- setup: remedy -->` it goes on: it does what the entry advises, unless the page has just done
that in a diff, and checks that this helped.
"""

import hashlib
import json
import re
import textwrap
from pathlib import Path

from support.gpus import Gpus
from support.observed import without_inotify
from support.project import flip_a_byte
from support.wheels import inside, wheel

MATRIX = ".github/ci-driver.yaml"
CPU = "cpu: {runs-on: ubuntu-24.04}"
MI325 = "mi325: {runs-on: linux-mi325, gpu: gfx942}"
LLVM = """
caches:
  llvm: {path: llvm, key: llvm.txt, stages: [run: mkdir llvm && echo built > llvm/lib]}
"""


def scene(steps):
    def begin(reader):
        assert not getattr(reader, "rest", None), "the previous entry's remedy was not tried"
        reader.start_over()
        reader.rest = steps(reader, reader.project)
        return next(reader.rest)

    return begin


def remedy(reader):
    next(reader.rest, None)
    reader.rest = None


def commit(project, text, files=None, platforms=(CPU,)):
    listed = "".join(f"  {platform}\n" for platform in platforms)
    matrix = f"version: 1\nplatforms:\n{listed}{textwrap.dedent(text).lstrip()}"
    project.commit({MATRIX: matrix} | (files or {}))


def one_job(project, *stages, job=(), top="", **rest):
    """The job is called `test`."""
    lines = [*job, "stages:", *(f"  - {stage}" for stage in stages or ["run: 'true'"])]
    body = "".join(f"    {line}\n" for line in lines)
    commit(project, f"{textwrap.dedent(top).strip()}\njobs:\n  test:\n{body}", **rest)


def replace(project, old, new, file=MATRIX):
    assert old in project.read(file)
    project.write({file: project.read(file).replace(old, new)})


def is_clean(project):
    return json.loads(project("check", "--json").out)["findings"] == []


def gpu_host(project, *stages, used=0):
    one_job(project, *stages, platforms=[MI325])
    gpus = Gpus(Path(project.env["CI_DRIVER_SYSROOT"]))
    gpus.add("gfx942", used=used)
    return gpus


def results(printed):
    """What `run` prints after the stages' own output."""
    return printed[printed.rindex("\ncell ") :]


# The matrix


@scene
def no_matrix(reader, project):
    project.commit({"tests/test_a.py": "def test_a(): pass"})
    yield
    reader.run("ci-driver init --no-binary && ci-driver plan")


@scene
def unquoted_pattern(reader, project):
    one_job(project, top="ignore: [*.md]", files={"README.md": ""})
    yield
    replace(project, "*.md", '"*.md"')
    assert is_clean(project)


@scene
def githubs_key(reader, project):
    one_job(project, job=["timeout-minutes: 30"])
    yield
    replace(project, "timeout-minutes: 30", "timeout: 30m")
    assert is_clean(project)


@scene
def action_as_a_stage(reader, project):
    one_job(project, "uses: actions/setup-python", "run: pytest")
    yield
    assert is_clean(project)


@scene
def githubs_context(reader, project):
    one_job(project, "run: echo ${{ runner.temp }}")
    yield
    replace(project, "${{ runner.temp }}", "at ${{ temp }}")
    assert "at /" in reader.run("ci-driver run test")


@scene
def unpinned_action(reader, project):
    one_job(project, job=["setup:", "  - uses: actions-rust-lang/setup-rust-toolchain"])
    yield
    assert is_clean(project)


@scene
def pattern_without_files(reader, project):
    areas = 'areas:\n  kernels: ["*.mlir"]'
    one_job(project, job=["areas: [kernels]"], top=areas, files={"kernels/gemm.mlir": ""})
    yield
    replace(project, "*.mlir", "**/*.mlir")
    assert is_clean(project)


@scene
def overlapping_outputs(reader, project):
    commit(
        project,
        """
        jobs:
          compile:
            matrix: {target: [gfx942, gfx950]}
            outputs: [build]
            stages: [run: make]
          test:
            needs: [compile]
            stages: [run: make check]
        """,
    )
    yield
    replace(project, "[build]", '["build/${{ matrix.target }}"]')
    assert is_clean(project)
    replace(project, '["build/${{ matrix.target }}"]', "[build]")
    replace(project, "[compile]", "[compile@cpu/target=gfx942]")
    assert is_clean(project)


# Planning


def two_areas(project, test="'true'"):
    commit(
        project,
        f"""
        areas: {{python: [src], kernels: [kernels]}}
        jobs:
          compile: {{areas: [kernels], stages: [run: 'true']}}
          test: {{areas: [python], stages: [run: {test}]}}
        """,
        {"src/test.sh": ". kernels/env.sh", "kernels/env.sh": "", "CHANGELOG.md": ""},
    )


@scene
def misspelt_selector(reader, project):
    one_job(project)
    yield
    reader.run("ci-driver run test@cpu")


@scene
def unclaimed_file(reader, project):
    two_areas(project)
    project.write({"CHANGELOG.md": "New."})
    yield
    assert "runs on every postsubmit" in reader.run("ci-driver plan --event-name push")
    project.write({MATRIX: project.read(MATRIX) + "ignore: [CHANGELOG.md]\n"})
    assert "which defines every cell" in reader.run("ci-driver plan")
    project.commit()
    project.write({"CHANGELOG.md": "Newer."})
    assert project.plan().running == set()


@scene
def other_default_branch(reader, project):
    two_areas(project)
    project.git("branch", "--move", "develop")
    yield
    assert project.plan("--base", "develop").running == set()
    project.commit({MATRIX: project.read(MATRIX) + "branches: [develop]\n"})
    assert project.plan().running == set()
    project.git("switch", "--create", "topic")
    project.commit()
    project.commit()
    reader.run('git clone --depth 1 --no-single-branch "file://$PWD" ../shallow && cd ../shallow')
    assert "the clone is too shallow" in reader.run("ci-driver plan")
    assert "unknown" not in reader.run("git fetch --unshallow && ci-driver plan")


@scene
def nothing_changed(reader, project):
    one_job(project)
    yield
    reader.run("ci-driver run test")
    assert project.result()["status"] == "passed"


@scene
def other_variables(reader, project):
    one_job(project, files={"gemm.py": ""})
    project.write({"gemm.py": "TILE = 64"})
    reader.run("ci-driver run && export PYTEST_ADDOPTS=-x")
    yield
    assert "it has passed before" in reader.run("unset PYTEST_ADDOPTS; ci-driver plan")


@scene
def misspelt_trailer(reader, project):
    one_job(project)
    yield project("plan", *project.pull_request(body="ci-extra: tests"), code=2).text
    assert project.plan(*project.pull_request(body="ci-extra: test")).running == {"test@cpu"}
    project.commit({MATRIX: project.read(MATRIX) + "trailers: {unknown: warn}\n"})
    project("plan", *project.pull_request(body="ci-extra: tests"))


@scene
def undeclared_input(reader, project):
    two_areas(project, "sh src/test.sh")
    yield
    replace(project, "python: [src]", "python: [src, kernels/env.sh]")
    assert "Undeclared" not in reader.run("ci-driver run test")


@scene
def no_watches(reader, project):
    two_areas(project, "sh src/test.sh")
    yield results(project("run", "test", under=without_inotify()).out)
    assert "not observed" not in project("run", "test").out


# Running a cell


@scene
def tool_from_setup(reader, project):
    one_job(project, "{name: lint, run: mlir-lint}", job=["setup: [run: ./install-tools]"])
    yield
    tool = project.outside / "home/.local/bin/mlir-lint"
    tool.write_text("#!/bin/sh\n")
    tool.chmod(0o755)
    reader.run("ci-driver shell test -- mlir-lint && ci-driver run test")


@scene
def missing_output(reader, project):
    one_job(
        project,
        "{name: build, dir: lib, run: mkdir -p dist && touch dist/a}",
        job=["outputs: [dist]"],
        files={"lib/a.c": ""},
    )
    yield
    replace(project, "[dist]", "[lib/dist]")
    reader.run("ci-driver run test")


@scene
def each_without_files(reader, project):
    stage = '{name: verify, dir: kernels, each: "*.mlir", run: "cat ${{ each }}"}'
    one_job(project, stage, files={"kernels/gemm.mlir": ""})
    yield
    replace(project, "*.mlir", "kernels/*.mlir")
    reader.run("ci-driver run test")


@scene
def silent_stage(reader, project):
    one_job(project, "{name: e2e, run: sleep 60, idle-timeout: 1s}")
    yield
    reader.run("ci-driver shell test --stage e2e -- true")


@scene
def own_file_among_outputs(reader, project):
    one_job(project, "{name: bench, run: echo new > timings.csv}", job=["outputs: [timings.csv]"])
    project.write({"timings.csv": "mine"})
    yield
    assert project.read(".ci-driver/replaced/test.cpu/timings.csv") == "mine"


@scene
def unset_secret(reader, project):
    one_job(project, "{name: unit, run: 'true'}", job=["secrets: [HF_TOKEN]"])
    yield
    assert "is not set" not in reader.run("HF_TOKEN=made-up ci-driver run test")


@scene
def secret_in_an_output(reader, project):
    stage = "{name: build, run: mkdir -p dist && echo $REGION > dist/config}"
    one_job(project, stage, job=["secrets: [REGION]", "outputs: [dist]"])
    project.env["REGION"] = "eu-west-1"
    yield
    replace(project, "secrets: [REGION]", "env: {REGION: eu-west-1}")
    reader.run("ci-driver run test")


# Tests


def pytest_job(project, tests, **rest):
    project.env["PYTEST_ADDOPTS"] = "-p no:xdist -p no:pytest_cov"  # They are slow to load.
    files = {"tests/test_gemm.py": tests, ".gitignore": "__pycache__"}
    one_job(project, "{recipe: pytest, with: {args: tests}}", files=files, **rest)


@scene
def report_elsewhere(reader, project):
    stage = "{name: unit, dir: tests, run: cp sample report.xml, junit: tests/report.xml}"
    one_job(project, stage, files={"tests/sample": '<testsuite><testcase name="a"/></testsuite>'})
    yield
    replace(project, "junit: tests/", "junit: ")
    reader.run("ci-driver run test")


@scene
def all_skipped(reader, project):
    report = '<testsuite><testcase name="fp8"><skipped message="no GPU"/></testcase></testsuite>'
    stage = "{name: e2e, run: cp sample report.xml, junit: report.xml}"
    one_job(project, stage, files={"sample": report})
    yield
    assert "no GPU" in project.result_file().read_text()
    replace(project, "name: e2e", "name: e2e, min-tests: 0")
    reader.run("ci-driver run test")


@scene
def crashing_test(reader, project):
    pytest_job(project, "import os\ndef test_fp8(): os.kill(os.getpid(), 11)")
    reader.run("ulimit -c 0")
    yield
    assert "test_fp8" in project.result()["reproduce"]


@scene
def part_of_a_name(reader, project):
    one_job(project, "{each: kernels/*.mlir, run: 'true'}", files={"kernels/gemm_fp8.mlir": ""})
    reader.run("ci-driver run test")
    yield
    reader.run("ci-driver run test --test '*fp8*'")


@scene
def random_names(reader, project):
    tests = """
        import os, pytest
        @pytest.mark.parametrize("seed", [os.getpid()])
        def test_gemm(seed): pass
        """
    pytest_job(project, tests, job=["shards: 2"])
    yield
    replace(project, "()])", '()], ids=["random"])', "tests/test_gemm.py")
    reader.run("ci-driver run test")


@scene
def stage_in_the_way(reader, project):
    one_job(
        project,
        "{name: install, run: pip install .}",
        "{recipe: pytest, reuse-tests: {traces: [tests]}}",
        files={"tests/test_gemm.py": ""},
    )
    yield
    replace(project, "name: install", "name: install, prepares: true")
    assert is_clean(project)


# GPUs


@scene
def no_gpu(reader, project):
    one_job(project, platforms=[MI325])
    yield
    reader.run("ci-driver run test@mi325 --no-gpu-check")
    Gpus(Path(project.env["CI_DRIVER_SYSROOT"])).add("gfx942")
    hidden = reader.run("ROCR_VISIBLE_DEVICES= ci-driver run test@mi325", 3)
    assert "ROCR_VISIBLE_DEVICES='' hides 1 GPU" in hidden
    reader.run("ci-driver run test@mi325")


@scene
def leased_gpu(reader, project):
    gpu_host(project)
    other = project.clone("other")
    with other.start("shell", "test", "--", "sh", "-c", "echo; cat") as shell:
        shell.stdout.readline()
        with project.start("run", "test") as waiting:
            printed = waiting.stdout.readline() + waiting.stdout.readline()
            doctor = project("doctor").out
            shell.communicate()
            waiting.communicate()
    assert f"leased by test@mi325 (pid {shell.pid})" in doctor
    yield printed.replace(str(shell.pid), "4711")
    assert waiting.returncode == 0


@scene
def full_gpu(reader, project):
    gpu_host(project, used=80)
    project.env["CI_DRIVER_MEMORY_WAIT"] = "1s"
    yield
    replace(project, "gpu: gfx942", "gpu: gfx942, gpu-memory: 16G")
    reader.run("ci-driver run test")


@scene
def gpu_hang(reader, project):
    gpu_host(project, "{name: e2e, run: echo HW Exception by GPU node-1 reason :GPU Hang; exit 1}")
    yield
    assert "fault" in reader.run("ci-driver history runs mi325")
    assert project.plan("--event-name", "push", env={"CI_DRIVER_DISABLE": "mi325"}).running == set()


# Caches, wheels and the store


def needs_llvm(project):
    one_job(project, job=["needs: [llvm]"], top=LLVM, files={"llvm.txt": "19"})


@scene
def lost_cache(reader, project):
    needs_llvm(project)
    env = project.push() | {"CI_DRIVER_ID": "ci"}
    plan = project.save_plan(env=env)
    yield results(project("run", "test@cpu", "--only", "--plan", plan, env=env, code=3).out)
    project("run", "llvm@cpu", "--plan", plan, env=env)
    project("run", "test@cpu", "--only", "--plan", plan, env=env)


@scene
def new_cache_key(reader, project):
    needs_llvm(project)
    reader.run("ci-driver run test")
    project.write({"llvm.txt": "20"})
    yield
    assert "llvm.txt" in reader.run("ci-driver fetch llvm -v")


@scene
def changed_asset(reader, project):
    server = reader.fixture("server")
    (server.root / "weights.bin").write_text("new")
    old, new = (hashlib.sha256(content).hexdigest() for content in (b"old", b"new"))
    asset = f"assets: {{weights: {{url: '{server.url}/weights.bin', sha256: {old}}}}}"
    one_job(project, job=["needs: [weights]"], top=asset)
    yield
    replace(project, old, new)
    reader.run("ci-driver fetch weights")


@scene
def wheel_for_another_python(reader, project):
    wheels = inside("dist", wheel("kernels", "1.0", "cp38-cp38-linux_x86_64"))
    one_job(project, job=["needs: [built]"], top="wheels: {built: {dir: dist}}", files=wheels)
    printed = results(project("run", "test", code=1).out)
    yield re.sub(r"cp\d+ on \w+ with glibc [\d.]+", "cp311 on x86_64 with glibc 2.36", printed)
    replace(project, "dir: dist", "dir: dist, python: python-of-mine")
    assert "python-of-mine" in project("run", "test", code=3).out


@scene
def wheels_without_a_token(reader, project):
    source = "github: {repo: iree-org/iree, workflow: pkgci.yml, artifact: packages}"
    one_job(project, job=["needs: [iree]"], top=f"wheels: {{iree: {{{source}}}}}")
    project.env["GITHUB_API_URL"] = reader.fixture("server").url
    yield
    project.write(inside("dist", wheel("iree", "1.0")))
    assert "TOKEN" not in reader.run("ci-driver plan --event-name push --wheels iree=dir:dist")


@scene
def unmounted_remote(reader, project):
    share = project.outside / "nfs"
    one_job(project, top=f"store: {share}/ci-store")
    yield
    assert "going on without" not in reader.run("CI_DRIVER_STORE=github ci-driver run test")
    share.mkdir()
    assert "going on without" not in reader.run("ci-driver run test")


@scene
def damaged_entry(reader, project):
    needs_llvm(project)
    reader.run("ci-driver run llvm")
    for entry in project.store.rglob("entry.json"):
        if "ci-driver-llvm" in entry.read_text():
            flip_a_byte(next(entry.parent.glob("?" * 64)))
    yield
    reader.run("ci-driver run test && ci-driver store verify")


# The gate


@scene
def partial_run(reader, project):
    one_job(project, "{name: build, run: 'true'}", "{name: unit, run: 'true'}")
    reader.run("ci-driver run test --stage unit")
    yield
    reader.run("ci-driver run test && ci-driver report")


@scene
def edit_after_the_run(reader, project):
    one_job(project, files={"gemm.py": ""})
    reader.run("ci-driver run test && echo 'TILE = 64' > gemm.py")
    yield
    reader.run("ci-driver run && ci-driver report")


def gate(project, plan, ending, code):
    needs = {"plan": {"result": "success"}, "test-cpu": {"result": ending}}
    return project("report", "--plan", plan, env={"CI_DRIVER_NEEDS": json.dumps(needs)}, code=code)


@scene
def lost_runner(reader, project):
    one_job(project)
    plan = project.save_plan("--event-name", "push")
    yield gate(project, plan, "failure", 1).out
    project("run", "--plan", plan)
    gate(project, plan, "success", 0)


@scene
def failed_after_step(reader, project):
    one_job(project)
    plan = project.save_plan("--event-name", "push")
    project("run", "--plan", plan)
    yield gate(project, plan, "failure", 1).out
    gate(project, plan, "success", 0)


@scene
def draft(reader, project):
    one_job(project, top="rules: [{if: pr.draft, remove: [gpu]}]", platforms=[MI325])
    plan = project.save_plan(*project.pull_request(draft=True))
    yield project("report", "--plan", plan, code=1).out
    assert project.plan(*project.pull_request(draft=False))["blockers"] == []
    project.commit({MATRIX: project.read(MATRIX) + "block-merge: []\n"})
    project("report", "--plan", project.save_plan(*project.pull_request(draft=True)))


@scene
def disabled_need(reader, project):
    commit(
        project,
        """
        jobs:
          compile: {platforms: [cpu], stages: [run: make]}
          test: {platforms: [mi325], needs: [compile], stages: [run: make check]}
        """,
        platforms=[CPU, MI325],
    )
    plan = project.save_plan("--event-name", "push", env={"CI_DRIVER_DISABLE": "cpu"})
    yield project("report", "--plan", plan, code=1).out
    plan = project.save_plan("--event-name", "push", env={"CI_DRIVER_DISABLE": "cpu mi325"})
    project("report", "--plan", plan)


@scene
def low_coverage(reader, project):
    stage = "{run: 'cp sample ${{ temp }}/lcov', coverage: '${{ temp }}/lcov'}"
    files = {"gemm.py": "a\nb\n", "sample": "SF:gemm.py\nDA:1,1\nDA:2,0\nend_of_record\n"}
    one_job(project, stage, top="coverage: {lines: 80}", files=files)
    project("run", "test")
    yield
    reader.run("ci-driver report --html ../page", 1)
    assert "gemm.py" in project.read("../page/index.html")


# In Actions


@scene
def stale_workflows(reader, project):
    one_job(project, top="driver: {runs-on: planner}")
    project("generate")
    project.commit({MATRIX: project.read(MATRIX) + "  lint: {stages: [run: ruff check]}\n"})
    yield
    reader.run("ci-driver generate && ci-driver generate --check && ci-driver plan")


@scene
def workflow_in_the_way(reader, project):
    one_job(
        project, top="driver: {runs-on: planner}", files={".github/workflows/ci.yml": "on: push"}
    )
    yield
    project.commit({MATRIX: project.read(MATRIX) + "id: gpu\n"})
    reader.run("ci-driver generate")
    assert "gpu-gate" in project.read(".github/workflows/gpu.yml")


@scene
def no_driver(reader, project):
    one_job(project)
    yield
    project.commit({MATRIX: project.read(MATRIX) + "driver: {file: tools/ci-driver}\n"})
    project.write({"tools/ci-driver": ""})
    assert "warning" not in reader.run("ci-driver generate")


@scene
def red_gate_repeated(reader, project):
    github = reader.fixture("github")
    one_job(project)
    plan = project.save_plan("--event-name", "push")
    plan.write_text(json.dumps(json.loads(plan.read_text()) | {"repeats": 41}))
    url = "https://github.com/o/r/actions/runs/41/job/7"
    github.jobs = [{"name": "ci-gate", "conclusion": "failure", "html_url": url}]
    env = project.pull(7, run=42) | github.env
    yield project("report", "--plan", plan, env=env, code=1).out
    github.jobs[0]["conclusion"] = "success"
    project("report", "--plan", plan, env=env)


@scene
def read_only_token(reader, project):
    github = reader.fixture("github")
    one_job(project)
    plan = project.save_plan("--event-name", "push")
    project("run", "--plan", plan)
    call, env = ["report", "--plan", plan, "--post"], project.pull(7) | github.env
    github.may_write = False
    yield project(*call, env=env).err.replace(github.url, "https://api.github.com")
    github.may_write = True
    project(*call, env=env)
    assert len(github.comments) == 1
