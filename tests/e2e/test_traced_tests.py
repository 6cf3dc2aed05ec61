"""Which pytest tests a change to a traced file runs."""

import sys

import pytest

from support.cutoff import Toy

JOB = f"""
  e2e:
    platforms: cpu
    areas: runtime
    needs: compile
    stages:
      - recipe: pytest
        with: {{command: {sys.executable} -m pytest, args: runtime}}
        reuse-tests:
          traces: ["runtime/*.py"]
          select: "${{{{ tier != 'presubmit' && '-k mul' || '' }}}}"
"""
API = "from operator import *\nfrom fast import *\n"
FILES = {
    "runtime/conftest.py": """
        import os, pytest

        @pytest.fixture(autouse=True)
        def note(request):
            with open(os.environ["HOME"] + "/ran", "a") as ran:
                print(request.node.name[5:], file=ran)
    """,
    "runtime/fast.py": "def add(a, b):\n    return a + b\n",
    "runtime/api.py": API,
    "runtime/test_ops.py": """
        import api

        def test_add():
            assert api.add(2, 3) == 5

        def test_mul():
            assert api.mul(2, 3) == 6
    """,
}


@pytest.fixture
def toy(project):
    toy = Toy(project, JOB, FILES)
    assert toy.run() == ["add", "mul"]
    return toy


def test_a_function_counts_for_the_tests_that_ran_it(toy):
    assert toy.run(edit={"runtime/fast.py": "def add(a, b):\n    return b + a\n"}) == ["add"]
    assert toy.run(edit={"runtime/api.py": API + "\n\ndef unused():\n    pass\n"}) == []
    assert toy.counts() == {"reused": 2}


def test_a_new_function_counts_for_the_tests_that_mention_its_name(toy):
    assert toy.run(edit={"runtime/api.py": API + "def mul(a, b):\n    return 0\n"}, code=1) == [
        "mul"
    ]


def test_what_a_test_module_does_to_others_counts_for_every_test(toy):
    module = "import api\ndef test_own(): pass\n"
    assert toy.run(edit={"runtime/test_more.py": module}) == ["own"]
    assert "mul" in toy.run(edit={"runtime/test_more.py": module + "api.mul = max\n"}, code=1)


def test_a_test_that_a_later_tier_did_not_select_is_not_taken_for_gone(toy, project):
    assert toy.run("--event-name", "push") == ["mul"]
    assert toy.run(edit={"runtime/fast.py": "def add(a, b):\n    return 0\n"}, code=1) == ["add"]
