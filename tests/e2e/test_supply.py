"""What `needs` brings: outputs, caches, wheels and assets."""

import functools
import hashlib
import shutil
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

CHAIN = """
jobs:
  build:
    platforms: cpu
    matrix: {target: [a, b]}
    outputs: out
    stages: [run: "echo x >> builds; install -D /dev/stdin out/tool <<< 'echo ${{ matrix.target }}'; exit ${FAIL:-0}"]
  test:
    platforms: cpu
    needs: build@cpu/target=a
    stages: [run: "${{ needs.build.path }}/tool > seen"]
"""
CACHE = """
caches:
  llvm:
    path: deps/llvm
    key: pin
    platform: mi325
    stages: [run: "echo x >> ../builds; mkdir -p deps/llvm; touch deps/llvm/$(cat pin); exit ${FAIL:-0}"]
env: {FAIL: 0}
jobs:
  test: {platforms: cpu, needs: llvm, stages: [run: "ls ${{ needs.llvm.path }} > ../seen"]}
"""


def test_a_cell_gets_the_outputs_of_just_the_cell_that_it_needs(project):
    project.matrix(CHAIN)
    project("run")
    assert project.read("seen") == "a\n"


def test_a_failed_need_stops_its_dependants_and_voids_their_old_results(project):
    project.matrix(CHAIN)
    project("run", "test")
    assert (
        "did not run: it needs build@cpu/target=a"
        in project("run", "test", env={"FAIL": 1}, code=1).out
    )
    assert project.result_file() is None


def test_a_missing_output_fails_the_cell(project):
    project.stages("- run: 'true'", "platforms: cpu\noutputs: dist/*.whl")
    assert "its output dist/*.whl is missing" in project("run", code=1).out


def test_with_a_plan_outputs_travel_in_the_results(project):
    project.matrix(CHAIN)
    project.commit()
    plan = project.save_plan("--event-name", "push")
    assert "re-run all jobs" in project("run", "test", "--plan", plan, "--only", code=3).out
    project("run", "build@cpu/target=a", "--plan", plan)
    shutil.rmtree(project.root / "out")
    project("run", "test", "--plan", plan, "--only")
    assert (project.read("seen"), project.read("builds")) == ("a\n", "x\n")

    project.commit({"edit": ""})
    project("run", "test", "--plan", project.save_plan("--event-name", "push"), "--only", code=3)
    project.stages("- run: make")
    assert "other cells than this matrix" in project("run", "--plan", plan, code=2).err


def test_a_cache_is_built_once_for_each_key(project):
    project.matrix(CACHE)
    project.commit({"pin": "17"})
    project("run", "test")
    project.write({"other": ""})
    assert project.plan()["llvm@mi325"]["action"] == "reuse"
    project("run")
    assert project.read("../builds") == "x\n"

    project.write({"pin": "18"})
    project("run")
    assert (project.read("../builds"), project.read("../seen")) == ("x\nx\n", "18\n")


def test_half_a_build_is_no_hit(project):
    project.matrix(CACHE)
    project.commit({"pin": "17"})
    project("run", "test", env={"FAIL": 1}, code=1)
    assert "the cache llvm@mi325 did not arrive" in project("run", "test", "--only", code=3).out


def test_a_folder_that_was_already_at_a_caches_path_is_never_removed(project):
    project.matrix(CACHE)
    project.commit({"pin": "17"})
    project.write({"deps/llvm/mine": ""})
    for pin in ("17", "18"):
        project.write({"pin": pin})
        project("run", "test")
    assert project.has("deps/llvm/mine")


def make_wheel(folder, name, version):
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", f"print('{name} {version}')")
        info = f"{name}-{version}.dist-info"
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        )
        wheel.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr(f"{info}/RECORD", "")


def test_wheel_sets_install_in_order_into_a_private_environment(project):
    for folder, name, version in [
        ("index", "one", "1"),
        ("index", "two", "1"),
        ("local", "two", "2"),
        ("local", "unwanted", "1"),
        ("made", "three", "3"),
    ]:
        make_wheel(project.root / folder, name, version)
    project.write({"requirements.txt": "--find-links index\none\ntwo\n"})
    project.matrix("""
        wheels:
          pinned: {requirements: requirements.txt}
          local: {dir: local, packages: [Two]}
          built: {job: build}
        jobs:
          build: {platforms: cpu, outputs: dist, stages: [run: cp -r made dist]}
          test:
            platforms: cpu
            needs: [pinned, local, built]
            stages:
              - run: python -c 'import one, two, three' > seen; ! pip show unwanted
              - run: test "$(command -v pip)" = "${{ needs.local.path }}/bin/pip"
    """)
    project("run", "test")
    assert project.read("seen") == "one 1\ntwo 2\nthree 3\n"


@pytest.mark.parametrize(
    ("source", "code", "message"),
    [
        ("requirements: requirements.txt", 1, "wheels tools: exit code 1"),
        ("dir: local, packages: other", 1, "has no wheel of other among: one-1-py3-none-any.whl"),
        ("dir: local, python: 3.0", 3, "cannot start python3.0"),
    ],
)
def test_wheels_that_cannot_be_had(project, source, code, message):
    make_wheel(project.root / "local", "one", "1")
    project.write({"requirements.txt": "no-such-package"})
    project.stages(
        "- run: touch ran", "platforms: cpu\nneeds: tools", f"wheels: {{tools: {{{source}}}}}"
    )
    assert message in project("run", code=code).out
    assert not project.has("ran")


@pytest.fixture
def server(project):
    handler = functools.partial(SimpleHTTPRequestHandler, directory=project.outside)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def test_an_asset_comes_from_the_first_mirror_that_has_its_bytes(project, server):
    digest = hashlib.sha256(b"weights").hexdigest()
    project.write({"../bad.bin": "tampered"})

    def use(*names):
        urls = ", ".join(f"'{server}/{name}'" for name in names)
        asset = f"assets: {{model: {{url: [{urls}], sha256: {digest}, made-by: export.py}}}}"
        project.stages(
            "- run: cp ${{ needs.model.path }} seen", "platforms: cpu\nneeds: model", asset
        )

    use("bad.bin")
    text = project("run", code=1).out
    assert (
        digest in text and hashlib.sha256(b"tampered").hexdigest() in text and "export.py" in text
    )
    use("gone.bin", "bad.bin", "good.bin")
    assert "answered 404" in project("run", code=3).out
    project.write({"../good.bin": "weights"})
    project("run")
    (project.outside / "good.bin").unlink()
    project("run")
    assert project.read("seen") == "weights"


def test_unpacking_never_undoes_an_edit_to_a_source_beside_the_outputs(project):
    project.matrix("""
        areas: {native: native, package: pkg}
        jobs:
          build: {platforms: cpu, areas: native, outputs: pkg, stages: [run: touch pkg/native.so]}
          test: {platforms: cpu, areas: package, needs: build, stages: [run: source pkg/k.sh]}
    """)
    project.commit({"pkg/k.sh": "true"})
    project("run", "test")
    project.write({"pkg/k.sh": "false"})
    project("run", "test", "--only", code=1)
    assert project.read("pkg/k.sh") == "false"


def test_an_output_of_an_earlier_run_does_not_pass_for_this_ones(project):
    project.stages("- run: touch ${NAME}", "platforms: cpu\noutputs: k.bin")
    project("run", env={"NAME": "k.bin"})
    assert "its output k.bin is missing" in project("run", env={"NAME": "renamed"}, code=1).out
    project.write({"k.bin": "put here by a person"})
    assert "no stage wrote to its output k.bin" in project("run", env={"NAME": "renamed"}).out
    assert project.read("k.bin") == "put here by a person"


def test_outputs_do_not_change_under_a_running_cell(project):
    project.matrix("""
        jobs:
          build: {platforms: cpu, outputs: out, stages: [run: "mkdir out; touch out/{1..200}"]}
          test:
            platforms: cpu
            needs: build
            shards: 6
            stages: [run: 'before=$(ls -i out); sleep 0.${{ shard.index }}; test "$(ls -i out)" = "$before"']
    """)
    project("run", "-j", 3)
    assert "7 passed" in project("report").out
