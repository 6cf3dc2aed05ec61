"""Hands the tracer on to the processes that a test starts, and tells when one may escape it."""

from __future__ import annotations

import json
import os
import re
from io import FileIO  # A test may mock `open`.
from typing import Any, Iterator, Mapping, Sequence

from ci_driver_tracer_files import BLIND, Entry, is_file

VARIABLE = "CI_DRIVER_TRACER"
STARTUP_FOLDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "pytest_startup")
LONGEST_SCRIPT = 1 << 16
PYTHON = r"(?:^|[\s/])(?:python|pypy)[\d.]*t?(?=[\s'\"]|$)"
SHELL = r"(?:ba|da|z|k)?sh|env"
# What keeps a Python from finding the tracer on PYTHONPATH.
ISOLATION = (
    r"(?i:python|pypy)[\w.}'\"]*(?:\s+-[XW]\s+\S+|\s+-\S+)*?\s+-[bBdiOPqRsuvx]*[IES]"
    r"|\bPYTHONPATH=(?!\S*\$\{?PYTHONPATH)|\b(?:unset|env\s+-u)\s+PYTHONPATH|\benv\s+-i?\s"
    r"|\b(?:sudo|ssh|docker|podman)\s.*python"
)


class Spool:
    """The file in which other processes report to the one that runs the tests."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.offset = 0

    def hand_on(self, settings: dict[str, Any]) -> None:
        with open(self.path + ".settings", "w") as file:
            json.dump(settings, file)
        self.file = FileIO(self.path, "w+")
        os.environ[VARIABLE] = self.path
        os.environ["PYTHONPATH"] = os.pathsep.join([STARTUP_FOLDER, *python_path(os.environ)])

    def take_back(self) -> None:
        os.environ.pop(VARIABLE, None)
        others = [folder for folder in python_path(os.environ) if folder != STARTUP_FOLDER]
        os.environ["PYTHONPATH"] = os.pathsep.join(others)

    def settings(self) -> dict[str, Any]:
        with open(self.path + ".settings") as file:
            return dict(json.load(file))

    def write(self, entry: Entry) -> None:
        with FileIO(self.path, "a") as file:  # Anew, since a child may close all its files.
            file.write(json.dumps([os.getpid(), *entry]).encode() + b"\n")

    def take(self) -> Iterator[tuple[int, Entry]]:
        """Yields what has been reported since the last call, and by which process."""
        self.file.seek(self.offset)
        lines, newline, _ = self.file.readall().rpartition(b"\n")
        self.offset += len(lines + newline)
        for line in lines.splitlines():
            process, *entry = json.loads(line)
            yield process, (entry[0], entry[1]) if entry else BLIND


def python_path(env: Mapping[str, str]) -> list[str]:
    return env["PYTHONPATH"].split(os.pathsep) if env.get("PYTHONPATH") else []


def is_alive(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


class Command:
    """A program that is about to start."""

    def __init__(self, program: Any, arguments: Sequence[Any], folder: Any, env: Any) -> None:
        self.folder = os.fsdecode(folder or "")
        self.env = {
            os.fsdecode(name): os.fsdecode(value)
            for name, value in (os.environ if env is None else env).items()
        }
        self.program = os.fsdecode(program)
        self.words = [self.program, *map(os.fsdecode, arguments[1:])]
        self.is_shell = bool(re.fullmatch(SHELL, os.path.basename(self.program)))

    def named_files(self) -> Iterator[str]:
        """Yields what may be paths of files that it reads. A Python script speaks for itself."""
        is_python = re.search(PYTHON, self.program)
        pieces = (piece for word in self.words for piece in re.split(r"[\s=@,;<>|'\"]+", word))
        for word in {*self.words, *pieces}:
            if not (is_python and word.endswith(".py")):
                yield os.path.join(self.folder, word)

    def script(self) -> str:
        """Gives the text of the shell script that it runs, or the `#!` line of another script."""
        folders = [self.folder] if "/" in self.program else os.get_exec_path(self.env)
        paths = [os.path.join(folder, self.program) for folder in folders]
        if self.is_shell:
            paths = list(self.named_files())
        text = ""
        for path in filter(is_file, paths):
            with FileIO(path) as file:
                head = os.fsdecode(file.read(LONGEST_SCRIPT) or b"")
            first_line = head.partition("\n")[0]
            if re.match(rf"#!.*\b(?:{SHELL})$", first_line) or path.endswith(".sh"):
                text += f"\n{head}"
            elif head.startswith("#!"):
                text += f"\n{first_line}"
            if not self.is_shell:
                break
        return text

    def may_escape(self, spool: Spool) -> bool:
        """Whether it may run Python without the tracer."""
        script = self.script()
        text = " ".join(self.words) + script
        if self.env.get(VARIABLE) == spool.path and STARTUP_FOLDER in python_path(self.env):
            return bool(re.search(ISOLATION, text))
        return bool(self.is_shell or script or re.search(PYTHON, text))
