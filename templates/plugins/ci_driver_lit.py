"""The `lit` recipe's plug-in: keeps this shard's or the chosen tests, and journals each one.

It also leaves out those that are reused, and pins the GPUs of the rest.
"""

from __future__ import annotations

import collections
import os
import re
import sys
from typing import Any, Sequence

import ci_driver_journal as journal

# lit hands its tests a fixed list of variables, which has none of these.
GPU_PIN = (
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "CUDA_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
    "DRI_PRIME",
    "VK_LOADER_DRIVERS_DISABLE",
)
OUTCOMES = {"FLAKYPASS": "flaky", "UNSUPPORTED": "skipped", "EXCLUDED": "skipped"}


def report_name(test: Any, path: Sequence[str]) -> str:
    """Gives the name that the JUnit report has for a path in the suite of `test`."""
    suite = test.suite.config.name.replace(".", "-")
    return f"{suite}.{'/'.join(path[:-1]).replace('.', '_') or suite}::{path[-1]}"


def is_piece(test: Any) -> bool:
    """Whether `test` is a part of a GoogleTest program."""
    return bool(getattr(test, "gtest_json_file", None))


def name_of(test: Any) -> str:
    """Gives the test's name in the JUnit report.

    lit cuts a GoogleTest program into as many pieces as the machine has cores, so shards could not
    agree on the pieces. They all go by the program's name.
    """
    path = "/".join(test.path_in_suite)
    if is_piece(test):
        path = re.sub(r"/\d+/\d+$", "", path)
    return report_name(test, path.split("/"))


def keep_our_share(tests: list[Any], *_: object) -> list[Any]:
    names = [name_of(test) for test in tests]
    ours = journal.deal((name, name) for name in names)
    journal.note_collection(names, {name: name for name in sorted(ours)})
    return [test for test in tests if name_of(test) in ours]


def keep_the_chosen(tests: list[Any]) -> list[Any]:
    from ci_driver_lit_choice import choose

    names = [name_of(test) for test in tests]
    chosen = choose(tests, journal.deal((name, name) for name in names))
    if journal.SHARDS > 1 or not chosen:  # Otherwise `watch` notes them, after lit's --max-tests.
        journal.note_collection(names, {name: name for name in map(name_of, chosen)})
    if not chosen:
        sys.exit(0)  # lit would advise fewer shards.
    return chosen


def leave_out_reused(tests: list[Any], lit_config: Any) -> list[Any]:
    from ci_driver_lit_reuse import keep_the_rest

    kept = keep_the_rest(tests)
    if not kept:  # lit would advise fewer shards, and forget the errors of its configurations.
        sys.exit(2 if lit_config.numErrors else 0)
    return kept


def watch(run: Any) -> None:
    """Prepares a `lit.run.Run` that is about to start."""
    unfinished = collections.Counter(map(name_of, run.tests))
    if journal.SHARDS == 1 and not journal.IS_REUSING:
        journal.note_collection(unfinished, {name: name for name in unfinished})
    for test in run.tests:
        for variable in GPU_PIN:
            if variable in os.environ:
                test.config.environment.setdefault(variable, os.environ[variable])
    failed = set()
    show = run.progress_callback

    def note_and_show(test: Any) -> None:
        name, result = name_of(test), test.result
        unfinished[name] -= 1
        if result.code.isFailure:
            failed.add(name)
            journal.note_finish(name, "failed", result.elapsed or 0, result.output)
            if journal.IS_REUSING:
                from ci_driver_lit_reuse import disown_passes

                disown_passes(test)
        elif unfinished[name] == 0 and name not in failed:
            outcome = OUTCOMES.get(result.code.name, "passed")
            journal.note_finish(name, outcome, result.elapsed or 0)
        show(test)

    run.progress_callback = note_and_show


def hide_from_tests() -> None:
    """Takes the plug-in off PYTHONPATH, since a test may run a lit of its own."""
    ours = os.path.dirname(__file__)
    folders = os.environ.pop("PYTHONPATH", "").split(os.pathsep)
    others = [folder for folder in folders if not folder.startswith(ours)]
    if others:
        os.environ["PYTHONPATH"] = os.pathsep.join(others)


def extend(main: Any) -> None:
    """Hooks into `lit.main`, which has just been imported."""
    run_class, worker = main.lit.run.Run, main.lit.worker
    execute_run, execute_test = run_class.execute, worker._execute
    lits_share = main.filter_by_shard

    def watch_and_execute(run: Any) -> Any:
        watch(run)
        return execute_run(run)

    def note_and_execute(test: Any, *rest: object) -> Any:
        journal.note_start(name_of(test))
        return execute_test(test, *rest)

    def narrow(tests: list[Any], shard: int, shards: int, *rest: object) -> list[Any]:
        if journal.SHARDS == 1 and shards > 1:  # The stage's own arguments ask for a shard.
            tests = lits_share(tests, shard, shards, *rest)
        return keep_the_chosen(tests)

    def reuse(tests: list[Any], shard: int, shards: int, lit_config: Any) -> list[Any]:
        if shards > 1:  # Likewise, since the recipe asks for one of one.
            tests = lits_share(tests, shard, shards, lit_config)
        most = main.lit.cl_arguments.parse_args().max_tests
        return leave_out_reused(tests[:most], lit_config)

    run_class.execute, worker._execute = watch_and_execute, note_and_execute
    if journal.IS_NARROWED:
        main.filter_by_shard = narrow
    elif journal.IS_REUSING:
        main.filter_by_shard = reuse
    elif journal.SHARDS > 1:
        main.filter_by_shard = keep_our_share
    hide_from_tests()
