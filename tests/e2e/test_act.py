"""Executes the generated workflows, unchanged, under act in a loopback-only network namespace."""

import re
import shutil
import subprocess

import pytest

from support.project import RIGS, ROOT

pytestmark = pytest.mark.rig

MATRIX = """
ignore: docs
areas: {kernel: kernel, tools: tools}
caches:
  llvm: {path: llvm, key: pin, platform: cpu, stages: [run: mkdir llvm && cp pin llvm/version]}
jobs:
  build:
    platforms: cpu
    areas: kernel
    matrix: {part: [a, b]}
    outputs: ["out/${{ matrix.part }}"]
    stages: [run: "install -D kernel/program out/${{ matrix.part }}"]
  test:
    platforms: [mi325]
    areas: kernel
    needs: [build, llvm]
    secrets: [MODEL_TOKEN]
    setup: [run: "echo FROM_SETUP=${{ tier }}-${{ platform.gpu }} >> $GITHUB_ENV"]
    stages:
      - run: out/a && out/b && grep 17 llvm/version
      - run: test "$FROM_SETUP $MODEL_TOKEN $ROCR_VISIBLE_DEVICES" = "presubmit-gfx942 sesame 0"
  tools: {platforms: rdna4, areas: tools, stages: [run: exit 1]}
"""


def play(project, files):
    """Opens a pull request that changes `files`, and returns act's log."""
    project.matrix(MATRIX)
    project("generate")
    base = project.commit({"pin": "17", "kernel/program": "#!/bin/sh\n"})
    project.git("switch", "--create", "topic")
    head = project.commit(files)
    project.git("switch", "--create", "merge", "main")
    project.git("merge", "--no-ff", "topic")
    project.pull_request(
        number=7, base={"sha": base, "ref": "main"}, head={"sha": head, "ref": "topic"}
    )

    workflows = "".join(path.read_text() for path in project.root.glob(".github/workflows/*"))
    command = [
        RIGS / "act",
        "pull_request",
        "-e",
        project.outside / "event.json",
        "-W",
        ".github/workflows/ci.yml",
    ]
    command += ["--container-daemon-socket", "-", "--action-offline-mode", "--no-cache-server"]
    command += ["--cache-server-addr", "127.0.0.1", "--artifact-server-addr", "127.0.0.1"]
    command += [
        "-s",
        "GITHUB_TOKEN=none",
        "-s",
        "MODEL_TOKEN=sesame",
        "--env",
        f"RIG_STORE={project.outside}",
    ]
    for name in ("GITHUB_SERVER_URL", "GITHUB_API_URL"):
        command += ["--env", f"{name}=http://127.0.0.1:9"]
    for label in ("ubuntu-24.04", "linux-mi325", "rdna4"):
        command += ["-P", f"{label}=-self-hosted"]
    for action, pin in set(re.findall(r"actions/(cache|\w+-artifact)[/\w]*@(\w+)", workflows)):
        command += [
            "--local-repository",
            f"actions/{action}@{pin}={ROOT}/tests/support/actions/{action}",
        ]

    (project.outside / "bin").mkdir()
    shutil.copy(project.binary, project.outside / "bin")
    env = project.env | {
        "PATH": f"{project.outside}/bin:{project.env['PATH']}",
        "ACT_DISABLE_VERSION_CHECK": "1",
        "NO_COLOR": "1",
    }
    isolated = [
        "unshare",
        "--map-root-user",
        "--net",
        "sh",
        "-c",
        'ip link set lo up && exec "$@"',
        "sh",
    ]
    done = subprocess.run(
        [*isolated, *command],
        cwd=project.root,
        env=env,
        capture_output=True,
        text=True,
        timeout=300,
    )
    print(done.stdout, done.stderr)
    assert "Skipping unsupported platform" not in done.stdout + done.stderr
    return done.returncode, done.stdout + done.stderr


def test_a_change_goes_through_plan_cache_outputs_gpu_and_gate(project, gpus):
    gpus.add("gfx942")
    code, log = play(project, {"kernel/program": "#!/bin/sh\necho the new kernel"})
    assert code == 0
    assert "the new kernel" in log
    assert "The gate is green: 4 passed, 1 skipped" in log


def test_a_change_to_docs_takes_no_runner_and_is_green(project):
    code, log = play(project, {"docs/page": ""})
    assert code == 0
    assert "The gate is green: 5 skipped" in log
    assert "ci-driver run" not in log and "Main Run" not in log


def test_a_missing_gpu_fails_the_run_and_leaves_a_result(project):
    code, log = play(project, {"tools/x": ""})
    assert code == 1
    # act stops at a failure in a called workflow, so the gate's own command is run here.
    artifacts = project.outside / "artifacts"
    gate = project(
        "report", "--plan", artifacts / "ci-plan/plan.json", "--results", artifacts, code=1
    )
    assert "expected 1 gfx1201, found no GPU" in gate.out
