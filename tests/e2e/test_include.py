"""`matrix.include`, and the keys of a job that may differ from cell to cell."""

import json


def cells(project):
    outputs = project.outputs("plan", "--event-name", "push", env={})
    return {cell["id"]: cell for cell in json.loads(outputs["cells"])["test-cpu"]}


def test_include_extends_what_fits_and_adds_the_rest(project):
    project.stages(
        "- run: make",
        job="""
        platforms: cpu
        matrix:
          cc: [gcc, clang]
          opt: [O0, O2]
          exclude: [{cc: gcc, opt: O0}]
          include:
            - {link: ld}
            - {link: lld, cc: clang}
            - {opt: O2, lto: true}
            - {cc: icx}
            - {cc: icx, opt: O2}
            - {cc: gcc, opt: O0, name: back, link: gold}
        """,
    )
    assert {id: cell["matrix"] for id, cell in cells(project).items()} == {
        "test@cpu/cc=gcc/opt=O2": {"cc": "gcc", "opt": "O2", "link": "ld", "lto": True},
        "test@cpu/cc=clang/opt=O0": {"cc": "clang", "opt": "O0", "link": "lld"},
        "test@cpu/cc=clang/opt=O2": {"cc": "clang", "opt": "O2", "link": "lld", "lto": True},
        "test@cpu/cc=icx": {"cc": "icx"},
        "test@cpu/cc=icx/opt=O2": {"cc": "icx", "opt": "O2"},
        "test@cpu/cc=gcc/opt=O0/name=back": {
            "cc": "gcc",
            "opt": "O0",
            "name": "back",
            "link": "gold",
        },
    }
    assert len(project.plan("--select", "test/link=lld").running) == 2


ROWS = """
platforms: cpu
matrix:
  include:
    - {name: blas, flags: %s, shards: 2, minutes: 20m, runner: [self-hosted, big]}
    - {name: rand, flags: -r, flaky: true}
shards: ${{ matrix.shards }}
timeout: ${{ matrix.minutes }}
runs-on: ${{ matrix.runner }}
allow-failure: ${{ matrix.flaky }}
"""
STAGE = "- run: echo ${{ matrix.flags }} ${{ shard.index }}/${{ shard.count }}; test -z ${{ matrix.flaky }}"


def test_a_row_chooses_its_shards_timeout_runner_and_whether_it_may_fail(project):
    project.stages(STAGE, job=ROWS % "-b")
    assert {id: (cell["runs-on"], cell["minutes"]) for id, cell in cells(project).items()} == {
        "test@cpu/name=blas/shard=1": (["self-hosted", "big"], 35),
        "test@cpu/name=blas/shard=2": (["self-hosted", "big"], 35),
        "test@cpu/name=rand": ("ubuntu-24.04", 360),
    }
    out = project("run", "test").out
    assert "-b 2/2" in out and "-r 1/1" in out and "allowed to fail" in out


def test_an_included_value_is_in_the_fingerprint(project):
    project.stages(STAGE, job=ROWS % "-b")
    project.commit()
    before = project.plan().fingerprints
    project.stages(STAGE, job=ROWS % "-c")
    after = project.plan().fingerprints
    assert [id for id in before if before[id] == after[id]] == ["test@cpu/name=rand"]
