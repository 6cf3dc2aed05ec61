"""Times whole processes."""

import os
import statistics
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DRIVER = str(ROOT / "build/release/ci-driver")


@dataclass
class Job:
    """Commands that run one after another, and count as one."""

    commands: Sequence[Sequence[str]]
    folder: Path
    env: dict[str, str] = field(default_factory=dict)
    prepare: Sequence[Sequence[str]] = ()  # Before each time, and not counted.
    inherits: bool = False  # The whole environment, as pip needs to reach an index.

    def start(self, command: Sequence[str], capture: bool = False) -> str:
        env = {"PATH": os.environ["PATH"], "HOME": str(self.folder.parent), **self.env}
        env |= os.environ if self.inherits else {}
        output = subprocess.PIPE if capture else subprocess.DEVNULL
        done = subprocess.run(
            command, cwd=self.folder, env=env, stdout=output, stderr=subprocess.PIPE, text=True
        )
        if done.returncode != 0:
            raise RuntimeError(f"{command} failed: {done.stderr}")
        return done.stdout if capture else done.stderr

    def get_ready(self) -> None:
        for command in self.prepare:
            self.start(command)

    def output(self) -> str:
        return "".join(self.start(command, capture=True) for command in self.commands)

    def seconds(self) -> float:
        self.get_ready()
        start = time.perf_counter()
        for command in self.commands:
            self.start(command)
        return time.perf_counter() - start

    def megabytes(self) -> float:
        """The most that any one of its processes had resident."""
        self.get_ready()
        reports = [self.start(["/usr/bin/time", "--format=%M", *c]) for c in self.commands]
        return max(int(report.split()[-1]) for report in reports) * 1024 / 1e6


def medians(jobs: Sequence[Job], rounds: int) -> list[float]:
    """The jobs take turns, after a round to warm up, so that noise strikes them alike."""
    times = [[job.seconds() for job in jobs] for _ in range(rounds + 1)][1:]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def compare(ours: Job, peer: Job, peer_name: str, rounds: int) -> str:
    mine, theirs = medians([ours, peer], rounds)
    return describe(ours, mine, peer_name, theirs)


def describe(ours: Job, mine: float, peer_name: str, theirs: float) -> str:
    return (
        f"{mine * 1000:.0f} ms, {peer_name} {theirs * 1000:.0f} ms, ratio {mine / theirs:.3g}; "
        f"{ours.megabytes():.0f} MB"
    )


def write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def commit(folder: Path) -> None:
    author = ["-c", "user.name=b", "-c", "user.email=b@example.invalid"]
    start = ["git", "init", "--initial-branch=main"]
    Job([start, ["git", "add", "."], ["git", *author, "commit", "-m."]], folder).seconds()
