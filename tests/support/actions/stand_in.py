"""Stands in for the artifact and cache actions, over the folder RIG_STORE."""

import fnmatch
import glob
import itertools
import os
import re
import shutil
import sys
from pathlib import Path

STORE = Path(os.environ["RIG_STORE"])
INPUTS = {
    name[6:].lower(): value for name, value in os.environ.items() if name.startswith("INPUT_")
}
ARTIFACTS = STORE / "runs" / (INPUTS.get("run") or os.environ["GITHUB_RUN_ID"])


def upload():
    lines = INPUTS["path"].split("\n")
    wanted = [line for line in lines if line and not line.startswith("!")]
    unwanted = [line[1:] for line in lines if line.startswith("!")]
    # The root is the folder before the first wildcard, or that of a single file.
    root = Path(os.path.commonpath([re.sub(r"/[^/]*\*.*", "", line) for line in wanted]))
    root = root.parent if root.is_file() else root
    for line in wanted:
        for file in map(
            Path, glob.glob(line, recursive=True) + glob.glob(f"{line}/**", recursive=True)
        ):
            if file.is_file() and not any(fnmatch.fnmatch(file, one) for one in unwanted):
                target = ARTIFACTS / INPUTS["name"] / file.relative_to(root)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, target)  # Modes are lost, as on GitHub.


def download():
    start, choices, end = re.fullmatch(
        r"([^{]*)\{?([^}]*)\}?(.*)", INPUTS["name"] or INPUTS["pattern"]
    ).groups()
    found = [
        path
        for path in ARTIFACTS.glob("*")
        if any(fnmatch.fnmatch(path.name, start + one + end) for one in choices.split(","))
    ]
    assert found or not INPUTS["name"], "there is no such artifact"
    for path in found:  # As the real one does, it gives each a folder only where there are several.
        shutil.copytree(
            path, Path(INPUTS["path"], path.name * (len(found) > 1)), dirs_exist_ok=True
        )


def caches_of(ref):
    return STORE / "caches" / ref.replace("/", "+")


def save():
    shutil.copytree(INPUTS["path"], caches_of(os.environ["GITHUB_REF"]) / INPUTS["key"])


def restore():
    """In each ref: the key, then the newest that starts with it, then with the restore key."""
    patterns = [INPUTS["key"], *(INPUTS[name] + "*" for name in ("key", "prefix") if INPUTS[name])]
    for ref, pattern in itertools.product([os.environ["GITHUB_REF"], "refs/heads/main"], patterns):
        if found := list(caches_of(ref).glob(pattern)):
            if not INPUTS["lookup"]:
                shutil.copytree(
                    max(found, key=os.path.getctime), INPUTS["path"], dirs_exist_ok=True
                )
                print("downloaded a cache")
            return
    assert not INPUTS["required"], "there is no such cache"


globals()[sys.argv[1]]()
