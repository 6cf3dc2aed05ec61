"""If one of these fails, every user's LLVM is built again. Change a key only on purpose."""

import re

from support.project import ROOT

FIRST_RELEASE = {
    "llvm": "df665118d4702733cde344d8ef259999cc5fe2995aebcb14228767452abc0516",
    "tools": "3e436bee7997d29485bd5ba099e36307ec536e18cbb11578b22227aa1be913cd",
}
# Wave's cache runs, installs or only mentions programs with the names of these folders.
LOOKALIKES = ["a", "clang", "cmake", "git", "install", "llvm", "mlir", "python"]

TOOLS = """
wheels: {deps: {requirements: requirements.txt}}
caches:
  tools:
    path: out
    key: [pins, build.sh, "**/*.cmake"]
    needs: deps
    env: {MODE: "${{ startsWith(workspace, '/') && 'a' || 'b' }}"}
    stages:
      - run: bash build.sh pins/current requirements.txt # See README.md.
      - {each: "pins/*", run: "cat ${{ endsWith(each, 'x') && each || '' }} > out/x"}
      - {if: failure(), run: cat README.md}
jobs:
  test: {platforms: cpu, needs: tools, stages: [run: make]}
"""


def waves_key(project, matrix):
    project.commit(
        {".github/ci-driver.yaml": matrix, "water/llvm-sha.txt": "1" * 40}
        | {f"{folder}/file": "" for folder in LOOKALIKES}
    )
    return project.plan()["llvm@cpu"]["fingerprint"]


def test_waves_llvm_has_gained_only_its_platforms_setup(project):
    matrix = (ROOT / "matrices/wave.yaml").read_text()
    without_setup = re.sub(r"    setup: &python\n.*\n.*\n|, setup: \*python", "", matrix)
    assert waves_key(project, without_setup) == FIRST_RELEASE["llvm"]
    assert (
        waves_key(project, matrix)
        == "5159e9ebd641b67646e43414fab3ea7c8429c8fc9c29c89f4911ba61aa7b9ae9"
    )


def test_a_cache_whose_key_lists_all_that_it_names_keeps_that_key(project):
    project.matrix(TOOLS)
    project.write(
        dict.fromkeys(["pins/v1", "build.sh", "requirements.txt", "README.md", "d/x"], "")
    )
    (project.root / "pins/current").symlink_to("v1")
    (project.root / "unrelated").symlink_to("d")
    project.commit()
    assert project.plan()["tools@cpu"]["fingerprint"] == FIRST_RELEASE["tools"]
