"""Random edits, runs, failures and kills of a project whose tests are reused.

A green run means that every test is sound, and that each test which was seen to fail has since run
and passed. One test may come to read the compiler's files, which the matrix does not declare.
"""

import os
import random

import pytest

from support.cutoff import BUILD, FILES, Toy

JOBS = """
  e2e:
    platforms: cpu
    areas: runtime
    needs: compile
    shards: %d
    stages:
      - {run: test ! -e build/modules/.poison, prepares: true}
      - each: build/modules/*.vmfb
        run: bash runtime/check "${{ each }}"
        reuse-tests: {covers: [build/modules]}
"""
NAMES = ["add", "mul", "sub", "div"]
STRICT = FILES["runtime/check"].replace("grep -q good", "grep -q 'good [a-z]'")
READS = "test $name != mul || ! grep -q bad compiler/notes/first"
LISTS = 'test $name != mul || test "$(ls compiler/notes)" = first'
NOTES = {"compiler/notes/first": "good"}
SEEDS = int(os.environ.get("MODEL_SEEDS", "3"))


class User:
    def __init__(self, project, seed):
        self.project = project
        self.random = random.Random(seed)
        self.toy = Toy(project, JOBS % (seed % 3 + 1), NOTES)
        self.story = []
        self.owed = set()

    def edit_kernel(self):
        name = self.random.choice(NAMES)
        text = self.random.choice([f"good {name}\n", f"# a\ngood {name}\n", "good 2\n", "bad\n"])
        self.project.write({f"kernels/{name}.k": text})
        return name, text

    def remove_kernel(self):
        (self.project.root / "kernels/div.k").unlink(missing_ok=True)

    def edit_runtime(self):
        self.project.write({"runtime/check": self.random.choice([STRICT, FILES["runtime/check"]])})

    def edit_compiler(self):
        more = self.random.choice(["#", "##", "touch build/modules/.poison"])
        self.project.write({"compiler/build.sh": BUILD + more})
        return more

    def change_what_is_read(self):
        more = self.random.choice([READS, LISTS])
        self.project.write({"runtime/check": f"{more} || exit 1\n{FILES['runtime/check']}"})
        self.story.append((more, self.run()))
        return self.edit_notes()

    def edit_notes(self):
        name = self.random.choice(["first", "second"])
        text = self.random.choice(["bad", "bad", "good 2"])
        self.project.write({f"compiler/notes/{name}": text})
        return name, text

    def undo(self):
        self.project.write(FILES | NOTES)
        (self.project.root / "compiler/notes/second").unlink(missing_ok=True)
        self.remove_kernel()

    def is_sound(self):
        texts = [path.read_text() for path in (self.project.root / "kernels").iterdir()]
        check = self.project.read("runtime/check")
        if READS in check and self.project.read("compiler/notes/first") == "bad":
            return False
        if LISTS in check and self.project.has("compiler/notes/second"):
            return False
        is_strict = "[a-z]" in check
        return "poison" not in self.project.read("compiler/build.sh") and not any(
            "bad" in text or (is_strict and "2" in text) for text in texts
        )

    def run(self):
        ran = self.toy.run(*self.random.choice([[], [], ["-j", 2]]), code=None)
        assert self.toy.code == (0 if self.is_sound() else 1), (self.story, self.toy.text)
        self.owed -= set(ran)
        if self.toy.code == 0:
            assert not self.owed, self.story
            assert "untested" not in self.toy.states().values(), self.story
        return ran

    def run_all(self):
        self.owed -= set(self.toy.run("e2e", code=None))

    def run_into_trouble(self):
        name = self.random.choice(NAMES[:3])
        trouble = self.toy.home / f"{self.random.choice(['kill', 'broken'])}-{name}"
        trouble.touch()
        if name in self.toy.run(*self.random.choice([["e2e"], ["--no-reuse"]]), code=None):
            self.owed.add(name)
        trouble.unlink()
        return trouble.name


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_run_is_green_exactly_when_every_test_is_sound(project, seed):
    user = User(project, seed)
    weights = {
        user.edit_kernel: 4,
        user.remove_kernel: 1,
        user.edit_runtime: 1,
        user.edit_compiler: 2,
        user.change_what_is_read: 2,
        user.edit_notes: 1,
        user.undo: 4,
        user.run_all: 1,
        user.run_into_trouble: 2,
    }
    for action in [*user.random.choices(list(weights), list(weights.values()), k=12), user.undo]:
        user.story.append((action.__name__, action()))
        user.story.append(("run", user.run()))
