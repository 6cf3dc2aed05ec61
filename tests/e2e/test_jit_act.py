"""examples/jit through its generated workflows, under act in a loopback-only network namespace."""

import json

import pytest

from support.act import Act, in_a_network_of_its_own
from support.jit import copy_jit, edited, save_matrix

pytestmark = [pytest.mark.rig, pytest.mark.iree]


def test_a_gpu_runs_only_the_tests_whose_kernels_changed(request, project, gpus):
    if not in_a_network_of_its_own(request):
        return
    gpus.add("gfx942")
    matrix = copy_jit(project, ["mi325"])
    matrix["env"]["RIPPLE_TARGET"] = "host"  # The GPU is only a sysfs tree.
    matrix["platforms"]["mi325"]["runs-on"] = "linux-mi325"
    save_matrix(project, matrix)
    project("generate")
    base = project.commit()
    act = Act(project, request.getfixturevalue("github"))

    def pull_request(number, files):
        branch = f"topic-{number}"
        project.git("switch", "--create", branch, "main")
        head = project.commit(files)
        project.git("switch", "--force-create", "merge", "main")
        project.git("merge", "--no-ff", branch)
        pull = {
            "number": number,
            "base": {"ref": "main", "sha": base, "repo": {"full_name": "o/r"}},
            "head": {"ref": branch, "sha": head, "repo": {"full_name": "o/r"}},
        }
        return act("pull_request", {"action": "opened", "number": number, "pull_request": pull})

    def on_the_gpu():
        files = act.artifacts.glob("ci-result-*/**/result.json")
        results = [json.loads(file.read_text()) for file in files]
        (result,) = [result for result in results if result["cell"] == "e2e@mi325"]
        return result

    act("push", {"ref": "refs/heads/main"})
    assert on_the_gpu()["tests"]["passed"] == 48

    log = pull_request(1, edited(project, "ripple/compiler/passes.py", "constant_of", "number_in"))
    assert "== keys@cpu" in log and "== e2e@mi325" not in log and "The gate is green" in log
    assert on_the_gpu()["cutoff"] and on_the_gpu()["tests"]["reused"] == 48

    negated = ('op("arith.negf", x[0])', 'op("arith.subf", op.constant(0), x[0])')
    log = pull_request(2, edited(project, "ripple/compiler/operators.py", *negated))
    assert "== e2e@mi325" in log and "The gate is green" in log
    (stage,) = on_the_gpu()["stages"]
    ran = [case["name"] for case in stage["cases"] if case["outcome"] != "reused"]
    assert len(ran) == 3 and all("test_sigmoid[" in name for name in ran)
