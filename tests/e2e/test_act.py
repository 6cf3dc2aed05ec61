"""Executes the generated workflows, unchanged, under act in a loopback-only network namespace."""

import json

import pytest

from support import chain
from support.act import Act, in_a_network_of_its_own
from support.github_api import timestamp
from support.project import Plan
from support.wheels import inside, wheel

pytestmark = pytest.mark.rig

MATRIX = """
platforms:
  cpu: {runs-on: ubuntu-24.04}
  mi325: {runs-on: linux-mi325, gpu: gfx942, tags: [cdna]}
  mi35x: {runs-on: linux-mi35x, gpu: gfx950, tags: [cdna]}
  rdna4: {runs-on: [self-hosted, rdna4], gpu: gfx1201}
ignore: docs
areas: {package: package, tests: tests, water: [water, pin]}
caches:
  llvm:
    path: llvm
    key: pin
    platform: mi325
    stages: [run: "echo building LLVM; mkdir llvm; cp pin llvm/version; sh configure"]
wheels:
  wave: {job: build}
jobs:
  build: {platforms: cpu, areas: package, outputs: dist, stages: [run: cp -r package dist]}
  test:
    areas: tests
    needs: wave
    platforms: {cpu: , rdna4: , cdna: {needs: [wave, llvm]}}
    secrets: [MODEL_TOKEN]
    setup: [run: "echo FROM_SETUP=${{ tier }}-${{ platform.name }} >> $GITHUB_ENV"]
    stages:
      - run: test "$FROM_SETUP $MODEL_TOKEN ${GITHUB_TOKEN:-none}" = "${{ tier }}-${{ platform.name }} sesame none"
      - {if: needs.llvm.path, run: cmp pin llvm/version}
      - {each: tests/*, run: "wave_tool; ! grep -q ${{ platform.name }} ${{ each }}"}
  water:
    platforms: mi325
    areas: water
    needs: llvm
    matrix: {shared: [ON, OFF]}
    stages: [run: cmp pin llvm/version; cat llvm/flags]
"""
LLVM, BUILD = {"llvm@mi325"}, {"build@cpu"}
TESTS = {f"test@{platform}" for platform in ("cpu", "mi325", "mi35x", "rdna4")}
WATER = {"water@mi325/shared=ON", "water@mi325/shared=OFF"}


class PullRequest:
    def __init__(self, project, act):
        self.project, self.act = project, act
        self.gpu_runners = []
        project.git("switch", "--create", "topic")

    def push(self, files, **options):
        git = self.project.git
        git("switch", "topic")
        head = self.project.commit(files)
        git("switch", "--force-create", "merge", "main")
        git("merge", "--no-ff", "topic")
        self.request = {
            "number": 1,
            "base": {"ref": "main", "sha": git("rev-parse", "main"), "repo": {"full_name": "o/r"}},
            "head": {"sha": head, "ref": "topic", "repo": {"full_name": "fork/r"}},
        }
        return self.tell("synchronize", **options)

    def tell(self, action, **options):
        payload = {"action": action, "number": 1, "pull_request": self.request}
        return self.play("pull_request", payload, **options)

    def merge(self):
        self.project.git("switch", "main")
        self.project.git("merge", "--no-ff", "topic")
        return self.play("push", {"ref": "refs/heads/main"})

    def play(self, *arguments, **options):
        log = self.act(*arguments, **options)
        self.gpu_runners.append(sum("@cpu" not in cell for cell in self.act.ran))
        return log


def test_the_life_of_a_pull_request(request, project, gpus):
    if not in_a_network_of_its_own(request):
        return
    github, gitea = map(request.getfixturevalue, ["github", "gitea"])
    github.gitea = gitea
    for target in ("gfx942", "gfx950", "gfx1201"):
        gpus.add(target)
    project.matrix(MATRIX)
    project("generate")
    project.commit(
        {"pin": "17", "tests/gemm": "", "water/ops": ""}
        | {"configure": "cp docs/flags llvm", "docs/flags": "-O1\n"}
        | inside("package", wheel("wave_tool", "1"))
    )
    act = Act(project, github)
    pull = PullRequest(project, act)

    def comment():
        (only,) = gitea.comments
        return only["body"]

    log = pull.push(
        {"water/ops": "new"} | inside("package", wheel("wave_tool", "1", says="the new wheel"))
    )
    assert act.ran == LLVM | BUILD | TESTS | WATER and "the new wheel" in log
    assert "the gate is green" in comment() and "There is no baseline" in comment()
    assert (act.artifacts / "ci-report/index.html").exists()

    before = comment()
    log = pull.tell("labeled")
    assert act.ran == set() and "The gate is green, as in run 101" in log and comment() == before

    pull.push({"docs/page": ""})
    assert act.ran == set()
    assert "[run 101]" in comment() and "Tests: 4 passed" in comment()

    log = pull.push(
        {"water/ops": "newer"}, env={"CI_DRIVER_HOME": project.outside / "a-new-runner"}
    )
    assert act.ran == WATER and "downloaded a cache" in log and "building LLVM" not in log
    plan = Plan(json.loads((act.artifacts / "ci-plan/plan.json").read_text()))
    assert "nearest pass in water/ops" in plan["water@mi325/shared=ON"]["reason"]

    log = pull.push({"tests/gemm": "mi35x"}, code=1)
    assert "test@mi35x" in act.ran and not act.ran & (BUILD | LLVM | WATER)
    assert "downloaded a cache" not in log
    # act stops at a failure in a called workflow, so the gate's own command is run here.
    gate = project.pull(1, act.run_id) | {"GITHUB_EVENT_PATH": act.event}
    project(
        "report",
        "--post",
        "--plan",
        act.artifacts / "ci-plan/plan.json",
        "--results",
        act.artifacts,
        env=gate,
        code=1,
    )
    assert "the gate is red" in comment() and "mi35x (gfx950)" in comment()

    pull.push({"tests/gemm": ""})
    assert act.ran == set() and "the gate is green" in comment()

    logs = [pull.push({"docs/flags": "-O2\n"})]  # It is not in the key, but the build opened it.
    assert act.ran == LLVM | WATER | {"test@mi325", "test@mi35x"}
    logs.append(pull.merge())
    assert act.ran == LLVM | BUILD | TESTS | WATER
    assert [log.count("| building LLVM") for log in logs] == [1, 1]
    assert all("| -O2" in log and "| -O1" not in log for log in logs)
    merged = act.run_id
    attempts = json.loads(project("history", "runs", "--json").out)["runs"]
    assert {(run["cell"], run["run"]) for run in attempts} == {(cell, merged) for cell in act.ran}

    assert pull.gpu_runners == [6, 0, 0, 2, 3, 0, 5, 6]

    for cache in github.caches:
        cache["last_accessed_at"] = timestamp(days_ago=5)
    log = pull.push({"docs/page": "after the merge"})
    assert f"The baseline is [`{project.git('rev-parse', '--short=7', 'main')}`]" in comment()
    assert act.ran == set() and "Keep llvm in GitHub's cache" in log and "downloaded a cache" in log

    project.git("switch", "main")
    project.commit(inside("package", wheel("wave_tool", "1", says="never built")))
    inputs = {"selector": "test", "artifact_run_id": str(merged)}
    log = act("workflow_dispatch", {"ref": "refs/heads/main", "inputs": inputs}, "ci-mi35x.yml")
    assert act.ran == {"test@mi35x"} and "the new wheel" in log and "never built" not in log

    github.pulls = [
        {
            "number": 1,
            "head": {
                "label": "fork:b",
                "ref": "b",
                "sha": "f" * 40,
                "repo": {"full_name": "fork/r"},
            },
        }
    ]
    run = {
        "id": 101,
        "path": ".github/workflows/ci.yml",
        "run_attempt": 9,
        "event": "pull_request",
        "conclusion": "success",
        "head_sha": "f" * 40,
        "head_branch": "b",
        "head_repository": {"full_name": "fork/r"},
    }
    gitea.call("DELETE", f"/repos/o/r/issues/comments/{gitea.comments[0]['id']}")
    for other in ({"path": ".github/workflows/ci.yml.yml"}, {"conclusion": "action_required"}):
        assert "Check out" not in act(
            "workflow_run", {"workflow_run": run | other}, "ci-report.yml"
        )
    act("workflow_run", {"workflow_run": run}, "ci-report.yml")
    assert "fffffff" in comment() and "Cells: 8 passed" in comment()


def test_a_rebuild_with_the_same_bytes_takes_no_gpu_runner(request, project, gpus):
    if not in_a_network_of_its_own(request):
        return
    gpus.add("gfx942")
    project.write(chain.FILES)
    project("generate")
    project.commit()
    act = Act(project, request.getfixturevalue("github"))
    log = act("push", {"ref": "refs/heads/main"})
    assert act.ran == {chain.COMPILE, chain.LINK, *chain.SHARDS} and "Main Refine" not in log
    pull = PullRequest(project, act)

    log = pull.push(chain.COMMENT)
    assert act.ran == {chain.COMPILE} and "The gate is green" in log
    assert len(list(act.artifacts.glob("ci-results/*/*/result.json"))) == 3
    assert not list(act.artifacts.glob("ci-result-*/**/outputs.tar.zst"))

    log = pull.push({"kernels/mul": "a faster mul\n"})
    assert act.ran == {chain.COMPILE, chain.LINK, chain.SHARDS[0]} and "1 passed, 3 reused" in log

    log = pull.push({"kernels/sum": "# Again.\nsum\n", "runtime/launch": "new"})
    assert act.ran == {chain.COMPILE, *chain.SHARDS} and "Tests: 4 passed" in log
    assert pull.gpu_runners == [0, 1, 2]


def test_a_missing_gpu_fails_the_run_and_leaves_a_result(request, project):
    if not in_a_network_of_its_own(request):
        return
    act = Act(project, request.getfixturevalue("github"))
    project.stages("- run: 'true'", "platforms: rdna4")
    project("generate")
    project.commit()
    act("push", {"ref": "refs/heads/main"}, code=1)
    result = json.loads(next(act.artifacts.glob("ci-result-*/result.json")).read_text())
    assert (result["status"], result["reason"].endswith("expected 1 gfx1201, found no GPU")) == (
        "fault",
        True,
    )
