"""`completion`: what it offers, and what real shells make of that."""

import string
from xml.sax.saxutils import quoteattr

import pytest

from support.line_editor import LineEditor
from support.project import ROOT

MATRIX = """
    assets: {model: {url: 'https://a/b', sha256: '%s'}}
    params: {depth: {options: [quick, full]}, filter: }
    nightly: {weekly: '0 5 * * 0'}
    recipes:
      both: {stages: [{name: one, run: 'true'}, {name: two, run: 'true'}]}
    jobs:
      test:
        platforms: cpu
        matrix: {n: [10, 20]}
        stages:
          - name: unit tests
            run: cp ${{ matrix.n }}.xml ${{ temp }}/junit.xml
            junit: ${{ temp }}/junit.xml
          - {name: only at night, if: tier == 'nightly', run: 'true'}
          - {name: only for 20, if: matrix.n == 20, run: 'true'}
      lint: {platforms: cpu, stages: [recipe: both]}
""" % ("0" * 64)
ODD = f"odd::case{string.punctuation} é漢$(touch made)`touch made`z"
QUOTED = ["'single'", '"double"', "!bang!"]
PAIR = ["pair[a b]", "pair[a*b]"]
RIG = pytest.mark.rig
SHELLS = ["bash", pytest.param("zsh", marks=RIG), pytest.param("fish", marks=RIG)]


def report(names):
    cases = "".join(f"<testcase name={quoteattr(name)}/>" for name in names)
    return f"<testsuite>{cases}</testsuite>".encode()


@pytest.fixture
def project(project):
    project.matrix(MATRIX)
    project.write({"10.xml": report([ODD, *QUOTED, *PAIR]), "20.xml": report(["wide", "with"])})
    return project


def offered(project, line, **options):
    return project("completion", "zsh", f"--line=ci-driver {line}", **options).out.splitlines()


def test_commands_options_cells_and_stages_are_offered(project):
    cells = ["test@cpu/n=10", "test@cpu/n=20"]
    for line, words in {
        "re": ["refine", "replay", "report"],
        "run test@": cells,
        "areas test@": cells,
        "-C . run 'test@cpu/n=2": cells[1:],
        "run --dr": ["--dry-run"],
        "run --plan ": [],
        "fetch ": ["model"],
        "store f": ["forget"],
        "shell ": [*cells, "lint@cpu"],
        "shell lint@cpu ": [],
        "shell lint@cpu -- python -": [],
        "shell test@cpu/n=10 --stage u": ["unit tests"],
        "run lint --stage ": ["both", "both / one", "both / two"],
        "run test --stage only\\ ": ["only at night", "only for 20"],
        "run test@cpu/n=10 --stage=o": ["--stage=only at night"],
        "run --test ": [],
        "history l": ["lint", "lint@cpu"],
        "history sh": ["show"],
        "history show ": [],
        "plan --select=test@": [f"--select={cell}" for cell in cells],
        "plan --event-name pu": ["pull_request", "push"],
        "plan --param ": ["depth=quick", "depth=full", "filter="],
        "plan --schedule w": ["weekly"],
        "plan --color=n": ["--color=never"],
    }.items():
        assert offered(project, line) == words, line


def test_the_last_runs_tests_are_offered_for_the_selected_cells(project):
    project("run", "test")
    assert offered(project, "run --test ") == sorted([ODD, *QUOTED, *PAIR, "wide", "with"])
    for line, words in {
        "run test@cpu/n=20 --test ": ["wide", "with"],
        "run test@cpu/n=20 --test wide --test=wit": ["--test=with"],
        "why test@cpu/n=20 --test wid": ["wide"],
        "run lint --test ": [],
        "run --stage lint -j 2 2>&1 --test 'pair[a ": ["pair[a b]"],
    }.items():
        assert offered(project, line) == words, line
    assert offered(project, "-C 'project' run --test wid", cwd=project.outside) == ["wide"]
    assert offered(project, "-C ~/project run --test wid", env={"HOME": project.outside}) == [
        "wide"
    ]


def test_very_many_names_are_offered_by_their_modules(project):
    names = [f"tests.{module}::test[{n}]" for module in ("conv", "gemm") for n in range(600)]
    project.write({"10.xml": report([*names, "tests.one::test"])})
    project("run", "test@cpu/n=10")
    assert offered(project, "run --test ") == ["tests.conv::", "tests.gemm::", "tests.one::test"]
    assert offered(project, "run --test tests.g") == sorted(names[600:])


@pytest.mark.parametrize("shell", SHELLS)
def test_a_shell_puts_exactly_the_name_on_the_line(project, shell):
    project("run", "test")
    typed = {
        "od\t": ODD,
        "odd::c\t": ODD,
        "'odd::c\t": ODD,
        '"odd::c\t': ODD,
        'odd::case\\!\\"\\#\\$\t': ODD,
        "'odd::case!\"#$\t": ODD,
        "\\'\t": "'single'",
        "'\"\t": '"double"',
        "\"'\t": "'single'",
        "'!\t": "!bang!",
        "pair\\[a\\ \t": "pair[a b]",
        "'pair[a*b\t": "pair[a*b]",
    }
    with LineEditor(project, shell) as editor:
        for keys, name in typed.items():
            assert editor.enter(f"ci-driver run --test {keys}") == ["run", "--test", name], keys
        for keys in ("od\t", "'odd::c\t"):
            assert editor.enter(f"ci-driver run --test={keys}") == ["run", f"--test={ODD}"], keys
        assert editor.enter("ci-driver run --stage un\t") == ["run", "--stage", "unit tests"]
        assert editor.enter("ci-driver shell test@cpu/n=2\t") == ["shell", "test@cpu/n=20"]
        assert editor.enter("ci-driver run --plan 10.\t") == ["run", "--plan", "10.xml"]
    assert not project.has("made")


def test_bash_goes_on_from_a_common_start_whatever_splits_its_words(project):
    project.write({"20.xml": report(["'first"])})
    project("run", "test")
    with LineEditor(project, "bash") as editor:
        assert editor.enter("ci-driver run --test pa\t*\t")[-1] == "pair[a*b]"
        assert editor.enter("ci-driver run test@cpu/n=20 --test '\t")[-1] == "'first"
        editor.enter("COMP_WORDBREAKS=$' \\t\\n'; ci-driver")
        assert editor.enter("ci-driver run --test=odd::c\t")[-1] == f"--test={ODD}"


@pytest.mark.parametrize("shell", SHELLS)
def test_the_first_releases_scripts_still_work(project, shell):
    project("run", "test")
    script = f"cat {ROOT}/tests/golden/released-completion/{shell}"
    with LineEditor(project, shell, script) as editor:
        assert editor.enter("ci-driver ru\t--dr\ttest@cpu/n=1\t--test odd::c\t") == [
            *["run", "--dry-run", "test@cpu/n=10"],
            *["--test", ODD],
        ]
    assert not project.has("made")
