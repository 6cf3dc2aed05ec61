"""Each way in which a test can depend on traced code shows in the pytest plug-in's traces."""

import json
import os
import shutil
import subprocess
import textwrap
import zipfile

import pytest

from support.project import ROOT
from support.pytest_stage import PYTHON, PytestStage

EVERY_TEST = {None}
NO_PROBES = {"CI_DRIVER_NO_PROBES": "1"}


def steps(*names):
    return "".join(f"def {name}(*_): return 1\n" for name in names)


def source(text, *names):
    return textwrap.dedent(text) + steps(*names)


def trace(folder, files, args="", env=None):
    stage = PytestStage(folder, files)
    return stage.run(args, env=env, traced=[name for name in files if name != "untraced.py"])


# Each of these caches calls the function of its own name with `fill_` in front.
CACHES = """
    import contextlib, functools, threading
    import untraced

    TABLE, ROWS, ONE, IS_READY = {}, [], None, False

    @functools.lru_cache
    def lru(): return fill_lru()

    def plain(): return fill_wrapped()
    wrapped = functools.lru_cache(plain)

    def table():
        if "table" not in TABLE:
            TABLE["table"] = fill_table()

    def attempt():
        try:
            return TABLE["attempt"]
        except KeyError:
            TABLE.setdefault("attempt", fill_attempt())

    def alias():
        cache = TABLE
        if cache.get("alias") is None:
            cache["alias"] = fill_alias()

    def singleton():
        global ONE
        ONE = ONE or fill_singleton()

    def start():
        global IS_READY
        fill_flag()
        IS_READY = True
    def flag():
        if not IS_READY: start()

    def find(key): return TABLE.get(key)
    def keep(key, value): TABLE[key] = value
    def split():
        value = find("split")
        if value is None: keep("split", fill_split())

    def default(seen={}):
        if not seen: seen[1] = fill_default()

    def attribute():
        if not hasattr(attribute, "value"): attribute.value = fill_attribute()

    @untraced.remember
    def closure(): return fill_closure()

    def threaded():
        if not ROWS:
            thread = threading.Thread(target=fill_threaded)
            thread.start(), thread.join()
            ROWS.append(1)

    def busy():
        for size in range(50): sized(size)
    @functools.lru_cache
    def sized(size): return size > 40 and fill_busy()

    class Device:
        known = {}
        def __init__(self): self.me, self._name = self, None
        @functools.cached_property
        def prop(self): return self.fill()
        def lazy(self):
            if self._name is None: self.load()
        def load(self): self._name = self.fill()
        def shared(self):
            if 1 not in self.known: self.known[1] = fill_of_class()

    def device(fill):
        made = Device()
        made.fill = fill
        return made
    def prop(): FIRST.prop
    def lazy(): SECOND.lazy()
    def of_class(): Device().shared()

    def no_caches():
        global IS_READY
        device(for_a_moment).prop, device(for_a_moment).lazy()
        seen = set()
        def visit(node):
            if node not in seen: seen.add(node), in_a_walk()
        visit(1)
        before, IS_READY = IS_READY, with_a_setting()
        try: with_a_setting()
        finally: IS_READY = before
        ROWS.append(logged())
    """
KINDS = [
    "lru",
    "wrapped",
    "table",
    "attempt",
    "alias",
    "singleton",
    "flag",
    "split",
    "default",
    "attribute",
    "closure",
    "threaded",
    "busy",
    "prop",
    "lazy",
    "of_class",
]
NOT_CACHED = ["for_a_moment", "in_a_walk", "with_a_setting", "logged"]
PROJECT = {
    "caches.py": source(CACHES, *(f"fill_{kind}" for kind in KINDS), *NOT_CACHED)
    + "FIRST, SECOND = device(fill_prop), device(fill_lazy)",
    "untraced.py": """
        def remember(function):
            results = []
            def wrapper():
                if not results: results.append(function())
            return wrapper
        """,
    "test_caches.py": f"""
        import pytest, caches

        @pytest.mark.parametrize("kind", {KINDS})
        def test_fills(kind):
            getattr(caches, "fill_" + kind)()  # The cache's call is then not its first.
            getattr(caches, kind)()

        def test_no_caches(): caches.no_caches()
        """,
    "lib.py": source(
        """
        def serve(started, stop): started.set(), stop.wait()
        """,
        *[
            "both",
            "unused",
            "at_import",
            "in_session",
            "in_teardown",
            "in_hook",
            "in_fixture",
            "in_thread",
            "in_fork",
        ],
        *[
            "in_spawn",
            "in_child",
            "in_shell",
            "in_server",
            "in_cached_child",
            "at_late_import",
            "by_bytecode",
            "by_signature",
            "by_defaults",
        ],
    ),
    "late.py": "import lib\nSIZE = lib.at_late_import()\n" + steps("of_late"),
    "shown.py": steps("kernel") + "def counter():\n while True: yield\nCOUNTER = counter()",
    "table.txt": "1",
    "input.txt": "1",
    "conftest.py": """
        import pytest, lib, shown
        def pytest_collection_modifyitems(): lib.in_hook()
        @pytest.fixture(scope="session")
        def session():
            yield lib.in_session()
            lib.in_teardown()
        @pytest.fixture
        def fresh(): lib.in_fixture()
        """,
    "test_base.py": steps("helper", "test_base") + "SIZE = helper()",
    "test_own.py": """
        import pytest
        def shapes(): return [1]
        SHAPES = shapes()
        @pytest.fixture(scope="module")
        def own_fixture(): pass
        def test_own_first(own_fixture): pass
        @pytest.mark.skip
        def test_own_skipped(): pass
        def test_own_second(own_fixture): from test_base import SIZE
        """,
    "test_ways.py": """
        import functools, inspect, multiprocessing, os, subprocess, sys, threading, traceback
        import pytest, lib, shown
        lib.at_import()
        STOP = threading.Event()
        KEPT = []

        def python(code, *options, **named):
            subprocess.run([sys.executable, *options, "-c", code], check=True, **named)

        def test_a(session, fresh): lib.both(), next(shown.COUNTER)
        def test_b(session): lib.both(), next(shown.COUNTER)

        def test_thread():
            thread = threading.Thread(target=lib.in_thread)
            thread.start(), thread.join()
        def test_lasting_thread():
            started = threading.Event()
            threading.Thread(target=lib.serve, args=(started, STOP), daemon=True).start()
            started.wait()

        @pytest.mark.parametrize("way", ["fork", "spawn"])
        def test_process(way):
            process = multiprocessing.get_context(way).Process(target=getattr(lib, "in_" + way))
            process.start(), process.join()
        def test_child(): python("import lib; lib.in_child()")
        def test_shell(): os.system(sys.executable + " -c 'import lib; lib.in_shell()'")
        @functools.lru_cache
        def probe(): python("import lib; lib.in_cached_child()")
        def test_cached_child(): probe()
        def test_server():
            code = "import lib; print(lib.in_server(), flush=True); input()"
            KEPT.append(subprocess.Popen([sys.executable, "-c", code], stdin=-1, stdout=-1))
            KEPT[0].stdout.readline()
        def test_isolated(): python("", "-I")
        def test_other_path(): python("", env={**os.environ, "PYTHONPATH": "."})
        def test_other_program(): subprocess.run(["cat", "input.txt"], env={}, check=True)
        def test_wrapper(tmp_path):
            (tmp_path / "tool").write_text(f"#!{sys.executable}\\nimport os; os.execvp('true', ['true'])")
            (tmp_path / "tool").chmod(0o755)
            subprocess.run([tmp_path / "tool", "-I", "."], check=True)

        def test_data(): open("table.txt").close()
        def test_source(): inspect.getsource(shown.kernel)
        def test_own_source():
            def kernel(): pass
            inspect.getsource(kernel)
        def test_source_again(): inspect.getsource(shown.kernel)
        @pytest.mark.xfail
        def test_traceback(): traceback.format_stack(), inspect.stack(), 1 / 0

        def test_signature(): inspect.signature(lib.by_signature), lib.by_defaults.__defaults__

        def test_imports_late(): import late
        def test_runs_late(): import late; late.of_late()

        def test_compiles_bytecode():
            compiler = {"__name__": "numba.core"}
            exec("def constants(function): return function.__code__.co_consts", compiler)
            assert set(compiler["constants"](lib.by_bytecode)) <= {None, 1}
        """,
}


@pytest.fixture(scope="module", params=["plain", "profile hook", "xdist and coverage"])
def run(request, tmp_path_factory):
    args = "-p xdist.plugin -n1 -p pytest_cov.plugin --cov=." if "xdist" in request.param else ""
    env = NO_PROBES if "hook" in request.param else {}
    run = trace(tmp_path_factory.mktemp("traces"), PROJECT, args, env)
    assert set(run.finished) == set(run.keys)
    return run


def test_a_function_counts_for_the_tests_that_ran_it(run):
    assert run.users("both") == run.users("counter") == {"test_a", "test_b"}
    assert run.users("in_fixture") == {"test_a"}
    assert run.users("unused") == set()
    assert run.users("loaded lib.py") == EVERY_TEST
    assert (
        run.users("whole lib.py")
        == run.users("whole test_ways.py") - {"test_process[spawn]"}
        == set()
    )


def test_collection_hooks_and_shared_fixtures_count_for_all(run):
    for function in ("at_import", "in_hook", "in_session", "in_teardown"):
        assert run.users(function) == EVERY_TEST, function
    assert "in_session" in run.shared_before("test_a")


def test_a_test_module_counts_for_its_own_tests_unless_it_is_imported(run):
    own = {"test_own_first", "test_own_skipped", "test_own_second"}
    assert run.users("shapes") == run.users("own_fixture") == run.users("loaded test_own.py") == own
    assert run.users("test_modules test_own.py") == EVERY_TEST
    assert run.users("helper") == run.users("loaded test_base.py") == EVERY_TEST
    assert run.users("test_modules test_base.py") == set()


def test_what_fills_a_cache_counts_for_all(run):
    assert [kind for kind in KINDS if run.users(f"fill_{kind}") != EVERY_TEST] == []
    assert run.users("in_cached_child") == run.users("by_bytecode") == EVERY_TEST


def test_what_only_looks_like_a_cache_does_not(run):
    assert [name for name in NOT_CACHED if run.users(name) != {"test_no_caches"}] == []


def test_threads_and_processes_count_for_their_test_unless_they_outlive_it(run):
    assert run.users("in_thread") == {"test_thread"}
    assert run.users("in_fork") == {"test_process[fork]"}
    assert run.users("in_spawn") == {"test_process[spawn]"}
    assert run.users("in_child") == {"test_child"}
    assert run.users("in_shell") == {"test_shell"}
    assert run.users("serve") == run.users("in_server") == EVERY_TEST


def test_only_a_python_that_escapes_makes_a_test_blind(run):
    assert run.users("blind") == {"test_isolated", "test_other_path"}


def test_a_file_that_is_read_counts_whole(run):
    assert run.users("whole table.txt") == {"test_data"}
    assert run.users("whole input.txt") == {"test_other_program"}
    assert run.users("whole shown.py") == {"test_source", "test_source_again"}


def test_a_function_counts_for_the_test_that_inspects_it(run):
    assert run.users("by_signature") == run.users("by_defaults") == {"test_signature"}


def test_a_late_import_counts_whole_for_its_tests(run):
    assert run.users("whole late.py") == {"test_imports_late", "test_runs_late"}
    assert run.users("loaded late.py") == run.users("at_late_import") == EVERY_TEST


@pytest.mark.parametrize("env", [{}, NO_PROBES])
def test_a_test_that_replaces_the_hooks_hides_nothing(tmp_path, env):
    tests = """
        import sys, lib
        def test_a():
            sys.settrace(None), sys.setprofile(None)
            if hasattr(sys, "monitoring"): sys.monitoring.free_tool_id(4)
        def test_b(): lib.step()
        """
    run = trace(tmp_path, {"lib.py": steps("step"), "test_it.py": tests}, env=env)
    assert run.users("step") == {"test_b"} or run.users("blind") == EVERY_TEST


def test_an_edit_that_python_would_miss_is_run(tmp_path):
    files = {"lib.py": "SIZE = 1", "test_it.py": "import lib\ndef test_a(): assert lib.SIZE == 1"}
    stage = PytestStage(tmp_path, files)
    for name, code in [("", 0), ("lib.py", 1), ("test_it.py", 0)]:
        if name:
            before = (stage.root / name).stat()
            stage.write({name: files[name].replace("1", "2")})
            os.utime(stage.root / name, ns=(before.st_atime_ns, before.st_mtime_ns))
        stage.run(code=code, traced=list(files))
        assert list(stage.root.glob("__pycache__/lib.*"))


def test_links_copies_and_other_ways_to_load_a_file(tmp_path):
    tests = """
        import runpy, alias, copied, outdated, early
        def test_a(): alias.linked(), copied.copy(), outdated.old()
        def test_b(): runpy.run_path("src/script.py")["by_path"]()
        @__import__("pytest").mark.dependency(depends=["test_a"])
        def test_c(): pass
        """
    files = {
        f"src/{file}.py": steps(name)
        for file, name in [
            ("real", "linked"),
            ("copied", "copy"),
            ("outdated", "new"),
            ("script", "by_path"),
        ]
    }
    files |= {"early.py": "", "test_it.py": tests}
    installed = {
        "site-packages/copied.py": steps("copy"),
        "site-packages/outdated.py": steps("old"),
    }
    stage = PytestStage(tmp_path, files | installed)
    (stage.root / "alias.py").symlink_to("src/real.py")
    env = {"PYTHONPATH": str(stage.root / "site-packages"), "PYTEST_ADDOPTS": "-p early"}
    run = stage.run(env=env, traced=list(files))
    assert run.users("linked") == run.users("copy") == {"test_a"}
    assert run.users("whole src/outdated.py") == run.users("whole early.py") == EVERY_TEST
    assert run.users("whole src/script.py") in (EVERY_TEST, {"test_b"})
    assert run.users("blind") == {"test_c"}


COMPILER = {
    "compiler.py": source(
        """
        import functools
        from notes import IS_DRY, note
        def run(name):
            note(name), lower(), target()
            if not IS_DRY: launch()
        @functools.lru_cache
        def target(): detect()
        def launch(): open("launch.txt").close(), open("flags.txt").close()
        """,
        *["lower", "detect", "layout", "supports"],
    ),
    "runtime.py": steps("load"),
    "launch.txt": "",
    "flags.txt": "",
    "test_it.py": """
        import inspect, pytest, compiler, packed
        from notes import IS_DRY, note
        open("flags.txt").close()
        def test_a(): compiler.run("a"), compiler.layout(), packed.compile()
        def test_b():
            compiler.run("b"), inspect.signature(compiler.layout), inspect.signature(compiler.supports)
            if not IS_DRY: compiler.layout()
        def test_c():
            note("c")
            if not IS_DRY: import runtime; packed.launch()
        def test_keyless():
            if not IS_DRY: compiler.run("d")
        def test_skips(): compiler.supports() and pytest.skip("unsupported")
        """,
    "../site-packages/packed.py": steps("compile", "launch"),
    "../site-packages/packed-1.dist-info/RECORD": "packed.py,,",
}
COVERED = ["compiler.py", "runtime.py", "launch.txt", "flags.txt", "packed-1-py3-none-any.whl"]


def test_covered_code_counts_where_the_dry_run_did_not_call_it(tmp_path):
    stage = PytestStage(tmp_path, COMPILER)
    with zipfile.ZipFile(stage.root / COVERED[-1], "w") as wheel:
        wheel.writestr("packed.py", COMPILER["../site-packages/packed.py"])
    env = {"PYTHONPATH": str(tmp_path / "site-packages")}
    keys = stage.dry_run(**env)
    run = stage.run(env=env, covered=COVERED)
    assert run.keys == keys
    assert run.users("launch") == run.users("whole launch.txt") == {"test_a", "test_b"}
    assert run.users("layout") == {"test_b"}
    assert run.users("supports") == {"test_skips"}
    assert run.users("whole runtime.py") == run.users(f"whole {COVERED[-1]}") == {"test_c"}
    assert run.traces[None] == {"loaded runtime.py"}
    assert run.traces["test_keyless"] == set()

    # Now another test is the one to fill the cache.
    reused = ["test_it::test_a"]
    narrowed = stage.run(env=env, covered=COVERED, mine=reused, reused=reused)
    assert (
        narrowed.traces["test_b"]
        == {"launch", "layout", "whole launch.txt"}
        == run.traces["test_b"]
    )
    assert narrowed.traces[None] == {"loaded runtime.py"}

    stage.write({"out/keys.jsonl": json.dumps({"test": "test_it::test_a", "key": "notes:0"})})
    assert stage.run(env=env, covered=COVERED).users("lower") == {"test_a"}


def test_a_skip_of_the_real_run_alone_has_the_dry_key_and_what_led_to_it(tmp_path):
    tests = """
        import pytest, compiler
        from notes import IS_DRY, note
        @pytest.fixture(scope="session")
        def device(): return compiler.detect()
        def test_runs(device): note(compiler.lower())
        @pytest.mark.skipif(compiler.supports() and not IS_DRY, reason="needs two GPUs")
        def test_marked(): note(compiler.lower())
        def test_stops(device):
            note(compiler.layout())
            if not IS_DRY: pytest.skip("needs two GPUs")
        """
    compiler = steps("detect", "lower", "layout", "supports")
    stage = PytestStage(tmp_path, {"compiler.py": compiler, "test_it.py": tests})
    keys = stage.dry_run()
    run = stage.run(covered=["compiler.py"])
    assert run.keys == keys
    assert run.traces["test_marked"] == {"loaded compiler.py", "supports"}
    assert run.traces["test_stops"] == {"loaded compiler.py", "supports", "detect", "layout"}
    assert run.traces["test_runs"] == run.traces[None] == set()


def test_garbage_is_collected_in_the_end(tmp_path):
    tests = """
        import atexit, gc
        atexit.register(lambda: print("frozen:", gc.get_freeze_count()))
        def test_a(): pass
        """
    assert "frozen: 0\n" in trace(tmp_path, {"test_it.py": tests}).stage.output


def test_the_limit_on_coverage_holds_only_if_no_test_is_left_out(tmp_path):
    stage = PytestStage(
        tmp_path, {"unused.py": "SIZE = 1", "test_it.py": steps("test_a", "test_b")}
    )
    args = "-p pytest_cov.plugin --cov=. --cov-fail-under=100"
    stage.run(args, code=1)
    stage.run(args, mine=["test_it::test_a"], reused=["test_it::test_a"])


def test_tracing_changes_no_coverage(tmp_path):
    library = """
        def evens(limit):
            for number in range(limit):
                try:
                    if number % 2 == 0:
                        yield number
                finally:
                    limit -= 1
        def both(): yield from evens(3)
        double = lambda number: 2 * number
        def unused():
            return 1
        """
    tests = "import lib\ndef test_a(): assert list(map(lib.double, lib.both())) == [0, 4]"
    stage, reports = PytestStage(tmp_path, {"lib.py": library, "test_it.py": tests}), []
    for traced in ([], ["lib.py"]):
        stage.run("-p pytest_cov.plugin --cov=lib --cov-branch --cov-report=json", traced=traced)
        reports.append(json.loads((stage.root / "coverage.json").read_text())["files"])
    assert reports[0] == reports[1]


def test_probes_leave_the_instructions_of_real_modules_as_they_were():
    check = """
        import argparse, asyncio.base_events, contextlib, dis, tokenize
        from ci_driver_tracer_hooks import codes_in
        from ci_driver_tracer_probes import Probe, Probes

        def listing(code):
            every, kept, at = list(dis.get_instructions(code)), [], 0
            while at < len(every):
                if isinstance(every[at].argval, Probe): at += 5
                else: kept.append(every[at]); at += 1
            def index(offset): return sum(each.offset < offset for each in kept)
            handlers = [(index(it.start), index(it.end), index(it.target), it.depth, it.lasti)
                        for it in dis.Bytecode(code).exception_entries]
            return handlers, [(it.opname, it.positions, index(it.argval) if it.opcode in dis.hasjrel
                               else it.arg) for it in kept if it.opname != "EXTENDED_ARG"]

        probes, count = Probes(None, None), 0
        probes.assume_ran = print
        for module in (argparse, asyncio.base_events, contextlib, tokenize):
            old = compile(open(module.__file__).read(), "", "exec")
            for before, after in zip(codes_in(old), codes_in(probes.with_probes(old)), strict=True):
                assert listing(before) == listing(after), before
                count += before.co_code != after.co_code
        assert count > 200
        """
    version = subprocess.run([PYTHON, "-V"], capture_output=True, text=True).stdout
    if not version.startswith("Python 3.11."):
        pytest.skip("only Python 3.11 gets probes")
    env = {"PYTHONPATH": str(ROOT / "templates/plugins")}
    subprocess.run([PYTHON, "-B", "-c", textwrap.dedent(check)], env=env, check=True)


LEFTOVERS = {
    "lib.py": source(
        """
        import os, pathlib, subprocess, sys, time

        def stored(name, make):
            path = pathlib.Path("../store", name)
            if not path.exists():
                path.with_suffix(".partial").write_text(str(make()))
                path.with_suffix(".partial").rename(path)
            return path.read_text()

        def in_child():
            code = "import lib; lib.stored('child', lib.for_child)"
            subprocess.run([sys.executable, "-c", code], check=True)

        def shell(command): subprocess.run(command, shell=True, check=True)

        def variable():
            if "FOUND" not in os.environ: os.environ["FOUND"] = str(for_variable())

        def wait_for(name):
            while not os.path.exists(name): time.sleep(0.01)
        """,
        *["for_file", "for_child", "for_folder", "for_variable", "for_itself"],
    ),
    "../store/given": "1",
    "test_it.py": """
        import os, pathlib, pytest, lib

        @pytest.fixture(scope="session")
        def built():
            lib.shell("sleep 0.02; echo 1 > ../store/built")

        @pytest.mark.parametrize("turn", [1, 2])
        class Test:
            def test_file(self, turn): lib.stored("file", lib.for_file)
            def test_child(self, turn): lib.in_child()
            def test_variable(self, turn): lib.variable()
            def test_built(self, turn, built): open("../store/built").close()
            def test_own(self, turn, tmp_path, monkeypatch):
                value = str(turn == 1 and lib.for_itself())
                monkeypatch.setenv("PATCHED", value)
                for path in (tmp_path / "a", pathlib.Path("../store/rewritten")):
                    path.write_text(value), path.read_text()
                lib.shell(f"echo 1 > {tmp_path}/b"), (tmp_path / "b").read_text()

        def test_makes_folder():
            os.mkdir("../new"), lib.for_folder(), lib.shell("echo 1 > ../new/a")
            os.rename("../new", "../store/folder")
        def test_names_file(): lib.shell("cat ../store/folder/a")
        def test_writes_unseen(): lib.shell("sleep 0.02; echo 1 > ../store/unseen")
        def test_reads_unseen(): open("../store/unseen").close()
        def test_reads_given(): open("../store/given").close()
        """,
}


def test_what_a_test_leaves_on_disk_or_in_a_variable_counts_for_its_readers(tmp_path):
    stage = PytestStage(tmp_path, LEFTOVERS)
    run = stage.run(traced=["lib.py"])
    assert run.users("for_file") == {"test_file[1]", "test_file[2]"}
    assert run.users("for_child") == {"test_child[1]", "test_child[2]"}
    assert run.users("for_folder") == {"test_makes_folder", "test_names_file"}
    assert run.users("for_variable") == EVERY_TEST
    assert run.users("for_itself") == {"test_own[1]"}
    assert run.users("blind") == {"test_reads_unseen"}

    shutil.rmtree(stage.plugins / "writers")  # Each stage has a new folder.
    warm = stage.run("-k 'test_file or given'", traced=["lib.py"])
    assert warm.users("blind") == {"test_file[1]", "test_file[2]"}


def test_a_file_from_another_worker_brings_its_writers_trace(tmp_path):
    files = {
        "test_first.py": """
            import lib
            def test_writes(): lib.stored("file", lib.for_file)
            def test_goes_on():
                lib.stored("other", lib.for_itself), open("../written", "w").close()
                lib.wait_for("../read")
            def test_ends(): pass
            """,
        "test_second.py": """
            import lib
            def test_reads(): lib.wait_for("../written"), lib.stored("file", None)
            def test_reads_early(): lib.stored("other", None), open("../read", "w").close()
            def test_last(): pass
            """,
    }
    stage = PytestStage(tmp_path, LEFTOVERS | files)
    run = stage.run(f"-p xdist.plugin -n2 --dist=loadfile {' '.join(files)}", traced=["lib.py"])
    assert run.users("for_file") == {"test_writes", "test_reads"}
    assert run.users("blind") == {"test_reads_early"}
