"""The pytest plug-in leaves out reused tests, and keys each test alike in a dry run and a real one."""

import json

import pytest

from support.pytest_stage import PytestStage

XDIST = "-p xdist.plugin -n2"
NOTED = {
    "conftest.py": """
        import pytest
        from notes import note
        note("at collection")

        def pytest_configure(config):
            if not hasattr(config, "workerinput"):
                note("by the controller")

        @pytest.fixture(scope="session", autouse=True)
        def toolchain(): note("toolchain")

        @pytest.fixture(scope="session")
        def library(): note(open("library.txt").read())

        @pytest.fixture(scope="module")
        def kernel(request): request.getfixturevalue("library")

        @pytest.fixture
        def checked():
            yield
            note(open("check.txt").read())
        """,
    "library.txt": "1",
    "check.txt": "1",
    "test_it.py": """
        import os, subprocess, pytest
        from notes import IS_DRY, note

        def test_first(kernel): note("first")
        def test_second(kernel): pass
        def test_teardown(checked): pass
        def test_path(): note(os.path.abspath("a.mlir"))
        def test_child(): subprocess.run('echo child >> "$CI_DRIVER_NOTES"', shell=True)
        def test_silent(): pass
        def test_fails(): note("x"); assert not IS_DRY
        def test_differs(): note(IS_DRY)

        @pytest.mark.skip(reason="never")
        def test_skipped(): pass
        @pytest.mark.skipif(IS_DRY, reason="no GPU")
        def test_needs_gpu(): note("x")
        def test_stops_early():
            note("x")
            if IS_DRY: pytest.skip("no GPU")
        @pytest.mark.xfail(reason="rounding")
        def test_xfail(): note("x"); assert IS_DRY
        @pytest.mark.xfail(reason="rounding", strict=True)
        def test_strict(): note("x"); assert IS_DRY
        def test_plain(): note("x")
        """,
    "test_module.py": "import pytest\npytest.importorskip('absent')",
}


def changed(before, after):
    return {test for test in before if before[test] != after[test]}


def test_keys_are_the_same_in_any_folder_order_and_selection(tmp_path):
    stage, elsewhere = PytestStage(tmp_path / "a", NOTED), PytestStage(tmp_path / "b", NOTED)
    keys = stage.dry_run("-x")
    assert list(keys) == sorted(keys.keys() - {"test_module"}) + ["test_module"]
    assert {test for test, key in keys.items() if not key} == {"test_silent", "test_fails"}
    assert keys["test_strict"] == keys["test_xfail"] != keys["test_plain"]

    elsewhere.dry_run(XDIST)
    first, second = (each.root / "out/keys.jsonl" for each in (stage, elsewhere))
    assert first.read_bytes() == second.read_bytes()

    reused = ["test_it::test_first"]
    real = elsewhere.run(XDIST, mine=reused, reused=reused).keys
    assert real.keys() == keys.keys() - {"test_first"}
    assert changed(real, keys) == {
        "test_fails",
        "test_differs",
        "test_needs_gpu",
        "test_stops_early",
    }

    stage.write({"library.txt": "2", "check.txt": "2"})
    assert changed(keys, stage.dry_run()) == {"test_first", "test_second", "test_teardown"}


def test_what_all_tests_share_is_in_every_key(tmp_path):
    stage = PytestStage(tmp_path, NOTED)
    keys = stage.dry_run("-k plain")
    for text in ("at collection", "toolchain"):
        stage.write({"conftest.py": NOTED["conftest.py"].replace(f'"{text}"', '"other"')})
        assert changed(keys, stage.dry_run("-k plain")) == {"test_plain"}


def test_the_values_of_parameters_are_in_the_key(tmp_path):
    tests = """
        import pytest
        from notes import note
        from shapes import SHAPES
        @pytest.mark.parametrize("shape", SHAPES)
        @pytest.mark.parametrize("device", [object()])
        def test_a(shape, device): note("a")
        """
    stage = PytestStage(tmp_path, {"test_it.py": tests, "shapes.py": "SHAPES = [(1,), (2,)]"})
    keys = stage.dry_run()
    stage.write({"shapes.py": "SHAPES = [(1,), (2, 2)]"})
    assert changed(keys, stage.run().keys) == {"test_a[device0-shape1]"}


def test_a_note_in_a_shared_teardown_leaves_its_users_without_keys(tmp_path):
    tests = """
        import pytest
        from notes import note
        @pytest.fixture(scope="module")
        def late(): yield; note("late")
        def test_a(late): note("a")
        def test_b(): note("b")
        """
    stage = PytestStage(tmp_path, {"test_it.py": tests})
    keys = stage.dry_run()
    assert keys["test_a"] is None
    assert keys["test_b"] == stage.dry_run("-k test_b")["test_b"] is not None


@pytest.mark.parametrize("args", ["", "-p xdist.plugin -n1 --max-worker-restart=0"])
def test_a_dry_run_goes_on_after_a_crash(tmp_path, args):
    tests = """
        import os, signal
        from notes import note
        def test_a(): note("a")
        def test_b(): note("b"); os.kill(os.getpid(), signal.SIGKILL)
        def test_c(): note("c"); os._exit(0)
        def test_d(): note("d")
        """
    keys = PytestStage(tmp_path, {"test_it.py": tests}).dry_run(args)
    assert [bool(key) for key in keys.values()] == [True, False, False, True]


@pytest.mark.parametrize(
    ("source", "args", "code"),
    [
        ("import absent", "", 2),
        ("import absent", "--continue-on-collection-errors", 2),
        ("import absent", "-p xdist.plugin -n1", 2),
        ("", "--no-such-option", 4),
        ("def test_a(): raise KeyboardInterrupt", "", 2),
        ("import pytest\ndef test_a(): pytest.exit('', returncode=0)", "", 2),
    ],
)
def test_a_dry_run_that_is_cut_short_fails_and_leaves_no_keys(tmp_path, source, args, code):
    files = {"test_a.py": source, "test_b.py": "def test_b(): pass", "out/keys.jsonl": "stale"}
    assert PytestStage(tmp_path, files).dry_run(args, code) == {}


def test_select_reaches_pytest(tmp_path):
    stage = PytestStage(tmp_path, NOTED)
    select = {"CI_DRIVER_SELECT": "-k 'plain or child' test_it.py"}
    assert list(stage.dry_run(**select)) == ["test_child", "test_plain"]
    assert stage.run(env=select).names("dealt") == ["test_child", "test_plain"]


def test_shards_run_or_reuse_each_test_once(tmp_path):
    tests = """
        import pytest
        @pytest.mark.dependency()
        def test_a(): pass
        @pytest.mark.dependency(depends=["test_a"])
        def test_b(): pass
        def test_c(): pass
        def test_d(): pass
        """
    new = "def test_e(): pass\ndef test_f(): pass"
    stage = PytestStage(tmp_path, {"test_it.py": tests, "test_new.py": new})
    a, b, c, d = (f"test_it::test_{letter}" for letter in "abcd")
    args = "-p pytest_dependency"
    first = stage.run(args, mine=[a, b, c], others=[d], reused=[a, c], shard=1, shards=2)
    assert first.finished == dict.fromkeys(["test_a", "test_b", "test_e"], "passed")
    assert (first.names("dealt"), first.names("reused")) == (list(first.finished), ["test_c"])

    second = stage.run(args, mine=[d], others=[a, b, c], reused=[d], shard=2, shards=2)
    assert (second.names("dealt"), second.names("reused")) == (["test_f"], ["test_d"])
    assert second.journal[0]["collected"] == first.journal[0]["collected"]


def test_running_nothing_is_no_error_but_one_in_collection_stands(tmp_path):
    stage = PytestStage(tmp_path, {"test_it.py": "def test_a(): assert False"})
    everything = dict.fromkeys(["mine", "reused"], ["test_it::test_a"])
    assert stage.run(XDIST, **everything).names("reused") == ["test_a"]
    stage.write({"test_broken.py": "import absent"})
    stage.run(code=2, **everything)


def test_the_recipe_writes_all_keys_in_each_shard_and_reports_no_tests(project):
    note = "import os\ndef test_a(): open(os.environ['CI_DRIVER_NOTES'], 'a').write('a')\n"
    project.write({"test_it.py": note + "def test_b(): assert False"})
    project.stages(
        "- {recipe: pytest, with: {write-keys: build/keys.jsonl}}", job="platforms: cpu\nshards: 2"
    )
    project("run", "test@cpu/shard=2")
    first, second = map(json.loads, project.read("build/keys.jsonl").splitlines())
    assert first["test"] == "test_it::test_a" and first["key"].startswith("notes:")
    assert second == {"test": "test_it::test_b"}
    [result] = (project.root / ".ci-driver/results").glob("*/result.json")
    assert not json.loads(result.read_text())["stages"][0].get("cases")
