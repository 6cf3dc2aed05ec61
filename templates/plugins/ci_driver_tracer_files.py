"""Tells which files the tracer watches, and which of the workspace's files each one stands for."""

from __future__ import annotations

import functools
import os
import sys
from io import FileIO  # A test may mock `open`.
from os import stat
from stat import S_ISREG
from typing import Any, Tuple

# A file's absolute path, with the first line of a function that ran, or with one of these.
Entry = Tuple[str, int]
LOADED = 0  # Its code outside functions ran.
READ = -1  # It was read as data.
UNSEEN = -2  # Any of its functions may have run.
BLIND: Entry = ("", UNSEEN)  # So may those of any file.

NOT_SOURCES = {".ci-driver", ".git", ".pytest_cache", "__pycache__", "site-packages"}
DEEPEST_WHEEL = 4


def read(path: str) -> bytes | None:
    try:
        with FileIO(path) as file:
            return file.readall()
    except OSError:
        return None


def is_file(path: str) -> bool:
    try:
        return S_ISREG(stat(path).st_mode)
    except (OSError, ValueError):
        return False


def common_ending(first: str, second: str) -> int:
    """Counts the last parts that two paths have in common."""
    return len(os.path.commonprefix([first.split("/")[::-1], second.split("/")[::-1]]))


@functools.lru_cache(maxsize=None)
def real_folder(folder: str) -> str:
    return os.path.realpath(folder)


def real_path(path: str) -> str:
    folder, name = os.path.split(path)
    is_link = os.path.islink(path)
    return os.path.realpath(path) if is_link else os.path.join(real_folder(folder), name)


class Files:
    """`settings` can be stored as JSON, for the tracer of another process."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.workspace = os.path.join(settings["workspace"], "")
        self.watched: dict[str, bool] = {}
        self.own_code: dict[str, bool] = {}
        self.labels: dict[str, str] = {}

    def judge(self, path: str) -> bool:
        raise NotImplementedError

    def find(self, name: str) -> str | None:
        """Gives the absolute path of a file, if it is watched."""
        path = name if name.startswith(("/", "<")) else os.path.abspath(name)
        if path not in self.watched:
            if path.startswith("<") or not is_file(path):
                return None
            self.watched[path] = self.judge(path)
        return path if self.watched[path] else None

    def in_workspace(self, path: str) -> str | None:
        """Gives the path from the workspace of one of the project's own files."""
        real = real_path(path)
        inside = real[len(self.workspace) :]
        is_ours = real.startswith(self.workspace) and NOT_SOURCES.isdisjoint(inside.split("/"))
        return (
            inside if is_ours and not path.startswith(os.path.dirname(os.__file__) + "/") else None
        )

    def is_own_code(self, name: str) -> bool:
        """Whether a code object's file is the project's, watched or not."""
        if name not in self.own_code:
            is_inside = not name.startswith("<") and self.in_workspace(name)
            self.own_code[name] = bool(is_inside or self.find(name))
        return self.own_code[name]

    def label(self, path: str) -> str:
        """Names a file alike in a dry run and in a real run on another machine."""
        if path not in self.labels:
            root = max(
                (each for each in sys.path if path.startswith(each + "/")), key=len, default=""
            )
            self.labels[path] = self.in_workspace(path) or "<installed>" + path[len(root) :]
        return self.labels[path]


class ProjectFiles(Files):
    """All of the project's files, installed or not. A dry run cannot know which are covered."""

    def judge(self, path: str) -> bool:
        if not (self.in_workspace(path) or path.startswith(tuple(self.settings["installed"]))):
            return False
        # What the tests write may have another name each time.
        return bool(stat(path).st_ctime <= self.settings["start"])


class ListedFiles(Files):
    """The files that ci-driver lists, the links to them, their copies, and the files of wheels."""

    def __init__(self, settings: dict[str, Any]) -> None:
        super().__init__(settings)
        self.by_name: dict[str, list[str]] = {}
        for path in settings["paths"]:
            self.by_name.setdefault(path.rpartition("/")[2], []).append(path)
        self.members: dict[str, list[tuple[str, str]]] = {}
        for wheel, members in settings["wheels"].items():
            for member in members:
                self.members.setdefault(member.rpartition("/")[2], []).append((wheel, member))
        self.real_paths: dict[str, str] = {}
        # For each watched file, the listed ones that it stands for, and whether line for line.
        self.origins: dict[str, dict[str, bool]] = {}

    def judge(self, path: str) -> bool:
        real = real_path(path)
        names = {os.path.basename(path), os.path.basename(real)}
        namesakes = [listed for name in names for listed in self.by_name.get(name, ())]
        for listed in namesakes:
            if listed not in self.real_paths:
                self.real_paths[listed] = real_path(self.workspace + listed)
        origins = {listed: True for listed in namesakes if self.real_paths[listed] == real}
        if not origins:
            origins = self.originals(path, namesakes)
            for wheel, member in self.members.get(os.path.basename(path), ()):
                if path.endswith("/" + member):
                    origins[wheel] = False
        if origins:
            self.origins[path] = origins
        return bool(origins)

    def originals(self, copy: str, namesakes: list[str]) -> dict[str, bool]:
        """Finds what `copy` was made from: by its content, or else by its place in a package."""
        if copy.endswith("/__init__.py"):  # Many are alike.
            namesakes = [listed for listed in namesakes if common_ending(listed, copy) > 1]
        content = read(copy) if namesakes else None
        equal = [listed for listed in namesakes if read(self.workspace + listed) == content]
        if equal:
            best = max(common_ending(listed, copy) for listed in equal)
            return {listed: True for listed in equal if common_ending(listed, copy) == best}
        _, is_installed, module = copy.rpartition("/site-packages")
        return {
            listed: False for listed in namesakes if is_installed and f"/{listed}".endswith(module)
        }


def files_of(settings: dict[str, Any]) -> Files:
    return ListedFiles(settings) if "paths" in settings else ProjectFiles(settings)


def listed_files(workspace: str, paths: list[str]) -> ListedFiles:
    wheels = {
        path: members_of(os.path.join(workspace, path)) for path in paths if path.endswith(".whl")
    }
    return ListedFiles({"workspace": workspace, "paths": paths, "wheels": wheels})


def members_of(wheel: str) -> list[str]:
    """Lists a wheel's files, by the ends of the paths that they are installed at."""
    import re
    import zipfile

    try:
        with zipfile.ZipFile(wheel) as archive:
            names = archive.namelist()
    except (OSError, zipfile.BadZipFile):  # Nor can anything have been installed from it.
        return []
    return [re.sub(r"^[^/]+\.data/[^/]+/", "", name) for name in names if ".dist-info/" not in name]


def project_files(workspace: str, start: float) -> ProjectFiles:
    installed = installed_from(workspace)
    return ProjectFiles({"workspace": workspace, "installed": installed, "start": start})


def installed_from(workspace: str) -> list[str]:
    """Gives the starts of the paths of what was installed from a folder or a workspace's wheel."""
    import glob

    wheels = set()
    for folder, folders, names in os.walk(workspace):
        is_deep = folder[len(workspace) :].count("/") >= DEEPEST_WHEEL
        folders[:] = [] if is_deep else set(folders) - NOT_SOURCES
        wheels |= {name.partition("-")[0].lower() for name in names if name.endswith(".whl")}
    starts = set()
    for root in sys.path:
        for info in glob.glob(os.path.join(glob.escape(root), "*.dist-info")):
            is_from_folder = b'"dir_info"' in (read(f"{info}/direct_url.json") or b"")
            if is_from_folder or os.path.basename(info).partition("-")[0].lower() in wheels:
                for line in os.fsdecode(read(f"{info}/RECORD") or b"").splitlines():
                    top, slash, _ = line.partition(",")[0].partition("/")
                    if top not in ("", "..", "__pycache__") and not top.endswith(".dist-info"):
                        starts.add(f"{root}/{top}{slash}")
    return sorted(starts)
