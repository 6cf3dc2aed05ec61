"""Finds the files that a command may read, without running it.

A file too many costs a run of the test, and one too few may hide a failure. So every word is tried
as a path, and whatever is found is searched in turn: a folder for its links and programs, a program
for its libraries, and a text for more words.
"""

from __future__ import annotations

import collections
import functools
import glob
import os
import re
from typing import Iterable, Iterator, NamedTuple

import ci_driver_ctest_elf as elf
import ci_driver_journal as journal

WORKSPACE = os.environ.get("GITHUB_WORKSPACE", journal.START_FOLDER)
# Stands for the workspace in a text, and so keeps the characters of its path from parting words.
ROOT = "\0"
SEPARATORS = re.compile(r"""[\s"'`=@:;,|&<>()#\\]+""")
WILDCARD = re.compile(r"[*?\[{$%]")
# As in `$PWD/a`, `${HERE}/a` or `"$(dirname $0)"/a`. The folders at hand are tried in its place.
COMPUTED_FOLDER = re.compile(r"""(\$\w+|[)}`])"?/(?=[\w.])""")
EXTENSION = re.compile(r"\w\.[A-Za-z]\w*$")
LIBRARY = re.compile(r"\.so(\.\d+)*$")
LARGEST_TEXT = 1 << 20  # In bytes. A larger one is data, unless it starts with `#!`.
MOST_LINKS = 40  # In one path, as in Linux.

exists = functools.lru_cache(maxsize=None)(os.path.exists)
realpath = functools.lru_cache(maxsize=None)(os.path.realpath)


class Setting(NamedTuple):
    """What decides where a relative name leads."""

    folder: str
    library_path: tuple[str, ...]


def words_of(text: str) -> set[str]:
    """Gives the parts of an argument or a line that may be paths. Some overlap."""
    quoted = (single or double for single, double in re.findall(r"'([^']*)'|\"([^\"]*)\"", text))
    value = re.sub(r"^[^/\0]*[=@]", "", text)
    words = {text, value, *quoted, *re.split("[:;,]", value), *SEPARATORS.split(text)}
    words.update(SEPARATORS.split(COMPUTED_FOLDER.sub(" ./", text)))
    words |= {word[word.index(ROOT) :] for word in words if ROOT in word}
    words |= {word[2:] for word in words if re.match("-[A-Za-z]", word)}  # As in -Iinclude.
    return {word for word in words if word and ROOT not in word[1:]}


class Workspace:
    """Turns the ways to spell a path into the one that is the same in every checkout."""

    def __init__(self, build: str) -> None:
        self.real = os.path.realpath(WORKSPACE)
        self.spellings = {WORKSPACE: ROOT, self.real: ROOT}
        inside = os.path.relpath(build, self.real if self.holds(build) else WORKSPACE)
        if not self.holds(os.path.realpath(build)) and not inside.startswith(".."):
            self.spellings[os.path.realpath(build)] = f"{ROOT}/{inside}"  # A link to another disk.
        longest_first = sorted(self.spellings, key=len, reverse=True)
        self.pattern = re.compile(rf"({'|'.join(map(re.escape, longest_first))})(?![\w.+-])")

    def holds(self, real_path: str) -> bool:
        return (real_path + "/").startswith(self.real + "/")

    def mark(self, text: str) -> str:
        return self.pattern.sub(lambda match: self.spellings[match.group()], text)

    def join(self, folder: str, word: str) -> str:
        """Gives the absolute path that a marked word stands for."""
        return os.path.join(folder, word.replace(ROOT, self.real))

    def follow(self, path: str) -> list[str]:
        """Gives the workspace's links on the way to `path`, and then where the way ends.

        A link that leaves the workspace is taken for what it leads to, as it is among outputs.
        """
        links: list[str] = []
        reached, parts = "/", self.join("/", self.mark(path)).split("/")[::-1]
        while parts:
            step = os.path.normpath(os.path.join(reached, parts.pop()))
            is_followed = os.path.islink(step) and (
                self.holds(os.path.realpath(step)) or not self.holds(step)
            )
            if is_followed and len(links) < MOST_LINKS:
                links.append(step)
                target = self.join(reached, self.mark(os.readlink(step)))
                reached, parts = "/", parts + target.split("/")[::-1]
            else:
                reached = step
        return [*filter(self.holds, links), reached]


class Finder:
    """Remembers what it has read, since the tests of one build have much in common."""

    def __init__(self, build: str) -> None:
        self.build = build
        self.workspace = Workspace(build)
        self.follow = functools.lru_cache(maxsize=None)(self.workspace.follow)
        self.leads = functools.lru_cache(maxsize=None)(self._leads)
        self.links_of = functools.lru_cache(maxsize=None)(elf.read_links)
        self.libraries = functools.lru_cache(maxsize=None)(self._libraries)

    def files(self, words: Iterable[str], required: Iterable[str], setting: Setting) -> set[str]:
        """Gives paths from the workspace, which may be folders, and need not exist."""
        pending = [os.path.join(setting.folder, path) for path in required]
        pending += self.in_command(words, setting.folder)
        found: set[str] = set()
        searched = {self.workspace.real}
        while pending:
            *links, path = self.follow(pending.pop())
            found.update(links)
            if self.workspace.holds(path):
                found.add(path)
                if realpath(path) not in searched:
                    searched.add(realpath(path))
                    pending += self.leads(path, setting)
        paths = {path[len(self.workspace.real) + 1 :] or "." for path in found}
        return {path for path in paths if not path.startswith(".ci-driver/")}

    def in_command(self, arguments: Iterable[str], folder: str) -> Iterator[str]:
        """Yields what exists, and what looks like a path: another job may bring it."""
        follows_m = False
        for argument in arguments:
            if follows_m:  # Python finds the module of `-m` in the folder that it starts in.
                package = os.path.join(folder, argument.partition(".")[0])
                yield from filter(exists, (package, package + ".py"))
            follows_m = argument == "-m"
            for word in words_of(self.workspace.mark(argument)):
                path = self.workspace.join(folder, word)
                is_plain = not (SEPARATORS.search(word) or WILDCARD.search(word) or word[0] == "-")
                if exists(path) or (is_plain and ("/" in word or EXTENSION.search(word))):
                    yield path
                elif WILDCARD.search(word) and not SEPARATORS.search(word):
                    yield from self.folder_of(word, folder) or glob.glob(
                        self.workspace.join(glob.escape(folder), word)
                    )

    def folder_of(self, word: str, folder: str) -> list[str]:
        """Gives the folder in which a word with a wildcard or a variable leads, if it says."""
        fixed, *rest = WILDCARD.split(word, maxsplit=1)
        if rest and "/" in fixed and fixed[0] != "-":
            return [self.workspace.join(folder, os.path.dirname(fixed))]
        return []

    def _leads(self, path: str, setting: Setting) -> list[str]:
        """Gives the further paths that reading or running `path` may lead to."""
        if os.path.isdir(path):
            return list(self.in_folder(path, setting))
        if not os.path.isfile(path):
            return []
        with open(path, "rb") as file:
            start = file.read(LARGEST_TEXT + 1)
        if start.startswith(elf.MAGIC):
            return list(self.in_program(path, setting))
        if b"\0" in start or (len(start) > LARGEST_TEXT and not start.startswith(b"#!")):
            return []
        return list(self.in_text(os.fsdecode(start), path, setting.folder))

    def in_folder(self, top: str, setting: Setting) -> Iterator[str]:
        for folder, folders, files in os.walk(top):
            for name in folders + files:
                path = os.path.join(folder, name)
                if os.path.islink(path):
                    yield path
                elif os.path.isfile(path) and (LIBRARY.search(name) or os.access(path, os.X_OK)):
                    yield from self.leads(path, setting)

    def in_program(self, path: str, setting: Setting) -> Iterator[str]:
        """Yields every library of a wanted name: the stage's variables may decide which is used."""
        links = self.links_of(path)
        for library in links.libraries:
            yield from self.libraries().get(os.path.basename(library), ())
            for folder in ("", *links.folders, *setting.library_path):
                candidate = os.path.join(setting.folder, folder, library)
                if exists(candidate):
                    yield candidate

    def in_text(self, text: str, path: str, folder: str) -> Iterator[str]:
        """Yields the files that a script or a list of flags mentions, also beside itself."""
        lines = set(self.workspace.mark(text).splitlines())
        beside = os.path.dirname(path)
        for word in set().union(*map(words_of, lines)):
            for candidate in {self.workspace.join(start, word) for start in (folder, beside)}:
                # Many a plain word is also the name of some folder.
                if exists(candidate) and ("/" in word or not os.path.isdir(candidate)):
                    yield candidate
            if "/" in word and not SEPARATORS.search(word):
                yield from self.folder_of(word, folder)
                if EXTENSION.search(word) and not WILDCARD.search(word) and word[0] != "-":
                    yield self.workspace.join(folder, word)
        if path.endswith(".py"):
            for names in re.findall(r"(?m)^\s*(?:from|import)\s(.*)", text):
                for name in re.findall(r"\w+", names):
                    module = os.path.join(beside, name)
                    yield from filter(exists, (module, module + ".py"))

    def _libraries(self) -> dict[str, list[str]]:
        """Lists the build's shared libraries by name."""
        found = collections.defaultdict(list)
        for folder, _, files in os.walk(self.build):
            for name in filter(LIBRARY.search, files):
                found[name].append(os.path.join(folder, name))
        return found
