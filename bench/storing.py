"""Benchmarks of a store that has been in use for long."""

import hashlib
import json
import os
import resource
import statistics
from collections.abc import Iterator
from pathlib import Path

from measure import DRIVER, Job, commit, write
from running import cell

RECORDS = 20_000


def cpu_seconds(job: Job) -> float:
    job.get_ready()
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    job.output()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def multiply_record(store: Path) -> None:
    """Copies of the one record, each under a name of its own, stand for months of runs."""
    record = next(store.glob("*/entry.json")).parent
    files = {path.name: path.read_bytes() for path in record.iterdir() if path.is_file()}
    for number in range(RECORDS):
        slot = store / hashlib.sha256(str(number).encode()).hexdigest()[:32]
        slot.mkdir()
        for name, content in files.items():
            (slot / name).write_bytes(content)
    os.sync()


def many_records(scratch: Path) -> Iterator[str]:
    jobs = []
    for name in ("old", "new"):
        job = cell(scratch / name / "project", [{"run": "true"}])
        write(job.folder / "input", "")
        commit(job.folder)
        job.prepare = [["sh", "-c", "echo >> input"]]  # So each run adds a record.
        job.output()
        jobs.append(job)
    old = jobs[0]
    listing = [DRIVER, "store", "list", "--json"]
    multiply_record(Path(json.loads(old.start(listing, capture=True))["folder"]))
    old.start([DRIVER, "store", "gc"])
    assert len(json.loads(old.start(listing, capture=True))["entries"]) > RECORDS

    # The mean, so that a cost which only some runs pay counts too.
    rounds = [[cpu_seconds(job) for job in jobs] for _ in range(40)]
    full, empty = (statistics.mean(column) for column in zip(*rounds, strict=True))
    yield (
        f"one cell with {RECORDS:,} records in the store: {full * 1000:.1f} ms of CPU, "
        f"with none {empty * 1000:.1f} ms, ratio {full / empty:.3g}"
    )
