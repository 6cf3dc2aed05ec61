"""A project with a bit of everything that a report can say."""

import json

MATRIX = """
name: Wave GPU CI
platforms:
  cpu: {runs-on: ubuntu-24.04}
  mi325: {runs-on: linux-mi325, gpu: gfx942}
  mi35x: {runs-on: linux-mi35x, gpu: gfx950}
  rdna4: {runs-on: rdna4, gpu: gfx1201}
  w7900: {runs-on: w7900, gpu: gfx1100, disabled: the runner is being moved}
areas: {kernels: [kernels, outcomes.json], water: water}
jobs:
  test:
    areas: kernels
    shards: 2
    stages: [{name: e2e, run: "python fake.py ${{ platform.name }} ${{ shard.index }}", junit: ../junit.xml, coverage: ../cover.info}]
  build:
    platforms: [cpu, mi325]
    areas: kernels
    stages: [{name: compile, run: "! grep error: kernels/gemm.cpp"}]
  speed:
    platforms: [mi325]
    areas: kernels
    stages:
      - name: gemm
        run: cat kernels/rate
        metrics: {rate: {from: output, regex: '(\\S+) TFLOPS', unit: TFLOPS, min: 900}}
  water: {platforms: mi325, areas: water, stages: [run: "true"]}
"""

FAKE = """
import json, sys
from xml.sax.saxutils import quoteattr
platform, shard = sys.argv[1], int(sys.argv[2])
cases = []
for name, outcomes in list(json.load(open("outcomes.json")).items())[shard - 1 :: 2]:
    kind, _, message = outcomes.get(platform, outcomes.get("all", "")).partition(" ")
    cases += [f"<testcase name={quoteattr(name)} time='0.4'>" + (f"<{kind} message={quoteattr(message)}/>" if kind else "") + "</testcase>"]
open("../junit.xml", "w").write(f"<testsuite>{''.join(cases)}</testsuite>")
lines = "".join(f"DA:{n},{int('rare' not in line)}\\n" for n, line in enumerate(open("kernels/gemm.py"), 1))
open("../cover.info", "w").write(f"SF:kernels/gemm.py\\nFN:1,gemm\\nFNDA:1,gemm\\n{lines}end_of_record\\n")
"""

ON_MAIN = {f"test_gemm.py::test_f16[{n}]": {} for n in range(40)} | {
    "test_attention.py::test_paged_decode": {"mi325": "failure TimeoutError: no reply in 60s"},
    "test_gemm.py::test_mxfp4": {"all": "skipped needs gfx1250"},
    "test_gemm.py::test_wmma": {"cpu": "skipped needs a GPU"},
}
CHANGED = {
    "test_gemm.py::test_fp8[1024x5120x640]": {
        "mi35x": "failure AssertionError: Tensor-likes are not close!\nMismatched elements: 212 / 5242880\nGreatest absolute difference: 0.3125 at index (17, 4099)"
    },
    "test_conv.py::test_igemm": {"cpu": "flakyFailure ConnectionResetError"},
}


def tell(
    project,
    gpus,
    changed=CHANGED,
    on_main=True,
    error="kernels/gemm.cpp:41:9: error: use of undeclared identifier 'tile_k'",
):
    """Runs main, then a pull request, on a machine with no gfx1201. Gives the options and the
    variables for that pull request's `report`."""
    gpus.add("gfx942")
    gpus.add("gfx950")
    project.env["CI_DRIVER_STORE"] = str(project.outside / "shared")
    project.matrix(MATRIX)
    source = "tile()\n" * 37 + "rare()\n" * 3
    project.commit(
        {
            "fake.py": FAKE,
            "outcomes.json": json.dumps(ON_MAIN),
            "kernels/gemm.py": source,
            "kernels/gemm.cpp": "",
            "kernels/rate": "1010 TFLOPS",
        }
    )

    def play(env, *arguments):
        options = [
            "--plan",
            project.save_plan(*arguments, env=env),
            "--results",
            project.outside / f"results-{env['GITHUB_RUN_ID']}",
        ]
        cells = [
            cell["id"]
            for cell in json.loads(options[1].read_text())["cells"]
            if cell["action"] == "run"
        ]
        project("run", *cells, *options, env=env, code=3)
        return options, env

    if on_main:
        options, env = play(project.push(run=10))
        project("report", *options, env=env, code=1)
    project.git("switch", "--create", "topic")
    project.commit(
        {
            "outcomes.json": json.dumps(ON_MAIN | changed),
            "kernels/gemm.cpp": error,
            "kernels/rate": "962 TFLOPS",
            "kernels/new.py": "x = 1\n",
            "kernels/gemm.py": "scale()\n" * 6 + "rare_path()\n" * 2 + source,
        }
    )
    return play(project.pull(1, run=11), "--base", "main")
