"""Ways to break examples/jit: small edits found in its sources, and larger ones listed here."""

import ast
import copy
import itertools
import random
import re
from dataclasses import dataclass

from support.jit import EXAMPLE

PARTS = {
    "compiler": "ripple/compiler/*.py",
    "launch": "ripple/runtime/*.py",
    "references": "tests/references.py",
    "tolerances": "tests/checking.py",
    "fixtures": "tests/conftest.py",
    "tests": "tests/test_*.py",
}
OPPOSITES = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.Pow: ast.Mult,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Gt: ast.Lt,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
    ast.IsNot: ast.Is,
    ast.And: ast.Or,
}


@dataclass
class Mutant:
    part: str
    what: str
    files: dict  # The new text of each, or None to remove it.


def source(path):
    return (EXAMPLE / path).read_text()


def changed(node, **fields):
    other = copy.copy(node)
    vars(other).update(fields)
    return other


def code_of(node):
    """The nodes that run: no annotations or docstrings, nor the parts of an f-string."""
    yield node
    for field, value in ast.iter_fields(node):
        if field in ("annotation", "returns") or isinstance(node, ast.JoinedStr):
            continue
        for child in value if isinstance(value, list) else [value]:
            is_docstring = isinstance(child, ast.Expr) and isinstance(child.value, ast.Constant)
            if isinstance(child, ast.AST) and not is_docstring:
                yield from code_of(child)


def variants(node, words):
    """What might stand in a node's place. `words` are the other strings of its file."""
    match node:
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value)):
            yield ast.Constant(value + 1)
        case ast.Constant(value=float(value)):
            yield ast.Constant(value * 3)
            yield ast.Constant(value / 1e4)
        case ast.Constant(value=str(value)):
            alike = [word for word in words if word != value and word[:4] == value[:4]]
            yield from map(ast.Constant, alike[:2])
        case ast.BinOp(op=op) | ast.BoolOp(op=op) if type(op) in OPPOSITES:
            yield changed(node, op=OPPOSITES[type(op)]())
        case ast.Compare(ops=[op]) if type(op) in OPPOSITES:
            yield changed(node, ops=[OPPOSITES[type(op)]()])
        case ast.IfExp():
            yield changed(node, body=node.orelse, orelse=node.body)
        case ast.Call(args=[first, second, *rest]):
            yield changed(node, args=[second, first, *rest])
        case ast.Call(args=[only]) if not isinstance(only, ast.Starred):
            yield only
        case ast.Call(keywords=[*rest, _]):
            yield changed(node, keywords=rest)
        case ast.Expr() | ast.AugAssign():
            yield ast.Pass()


def with_text(text, node, new):
    """The rest of the file stays byte for byte. The example is ASCII, so offsets are columns."""
    starts = [0, *itertools.accumulate(map(len, text.splitlines(keepends=True)))]
    start = starts[node.lineno - 1] + node.col_offset
    end = starts[node.end_lineno - 1] + node.end_col_offset
    return text[:start] + new + text[end:]


def edits_of_code(part):
    for file in sorted(EXAMPLE.glob(PARTS[part])):
        path, text = str(file.relative_to(EXAMPLE)), file.read_text()
        nodes = list(code_of(ast.parse(text)))
        values = [node.value for node in nodes if isinstance(node, ast.Constant)]
        words = sorted({value for value in values if isinstance(value, str)})
        for node in nodes:
            for variant in variants(node, words):
                new = ast.unparse(variant)
                what = f"{path}:{node.lineno}: {ast.unparse(node)} -> {new}"
                new = f"({new})" if isinstance(variant, ast.expr) else new
                yield Mutant(part, what, {path: with_text(text, node, new)})


def edits_of_data():
    path = "tests/data/table.csv"
    text = source(path)
    for number in re.finditer(r"[\d.]+", text):
        new = f"{float(number[0]) + 0.01:g}"
        files = {path: text[: number.start()] + new + text[number.end() :]}
        yield Mutant("data", f"{path}: {number[0]} -> {new}", files)


def replaced(path, old, new):
    assert old in source(path), f"{path} no longer has {old}"
    return {path: source(path).replace(old, new, 1)}


def appended(path, text):
    return {path: f"{source(path)}\n\n{text}\n"}


def edits_of_structure():
    """Most leave each function that ran as it was."""
    operators, emitter = "ripple/compiler/operators.py", "ripple/compiler/emitter.py"
    kernel, launch = "ripple/runtime/kernel.py", "ripple/runtime/launch.py"
    conftest, references = "tests/conftest.py", "tests/references.py"
    checking, reductions = "tests/checking.py", "tests/test_reductions.py"
    no_tolerance = (
        "import checking, pytest\n"
        "@pytest.fixture(autouse=True)\n"
        "def exact(monkeypatch):\n"
        "    monkeypatch.setitem(checking.TOLERANCES, 'float32', 0)"
    )
    in_relu, in_kernel = "class Relu(Elementwise):\n", "class Kernel:\n"
    in_results = "class TestResults:\n"
    for what, files in {
        "an override in an operator": replaced(
            operators,
            in_relu,
            in_relu + "    def emit(self, out, operands, type):\n        return operands[0]\n",
        ),
        "a special method in the runtime": replaced(
            kernel,
            in_kernel,
            in_kernel + "    def __getattribute__(self, name):\n"
            "        value = object.__getattribute__(self, name)\n"
            "        return (lambda a, *_: a) if name == 'function' else value\n",
        ),
        "a second definition of a reference": appended(references, "def relu(x):\n    return x"),
        "a function that hides an import": appended(
            reductions, "def assert_close(a, b, terms=1):\n    assert a.sum() != 1e9 > a.size < 0"
        ),
        "a function that hides a built-in": appended(checking, "def float(x):\n    return 0"),
        "a name that hides a built-in": appended(launch, "list = lambda flags: []"),
        "a name that hides a built-in in the compiler": appended(operators, "max = min"),
        "a reference is renamed": replaced(references, "def softmax(", "def soft_max("),
        "a constant in the references": appended(references, "EPSILON = 1"),
        "a constant in the tolerances": appended(checking, "TOLERANCES['float16'] = 0"),
        "a constant in the compiler": appended(operators, "LOWEST['float32'] = 0"),
        "a constant in the fixtures": appended(conftest, "SHAPE = (8, 16, 2)"),
        "a kernel at module level": appended("tests/test_elementwise.py", "tanh = exp"),
        "a default argument": replaced(checking, "terms: int = 1", "terms: int = 0"),
        "a decorator": replaced(references, "def sigmoid(", "@np.errstate\ndef sigmoid("),
        "a cache around a reference": replaced(
            references, "def relu(", "import functools\n@functools.cache\ndef relu("
        ),
        "a cache that ignores its key": replaced(
            launch,
            "def launch(",
            "def load(program, real=load, seen={}):\n"
            "    return seen.setdefault(program.entry, real(program))\n"
            "def launch(",
        ),
        "code behind a cache": replaced(launch, "[program.entry]", "['exp']"),
        "compiler code that only a real launch calls": replaced(
            emitter, "self.rows * self.columns", "self.rows * 16"
        ),
        "a flag": replaced(
            "ripple/compiler/targets.py", "target-cpu=generic", "target-triple=aarch64-linux-gnu"
        ),
        "the driver": replaced("ripple/compiler/targets.py", '"local-sync"', '"no-such-driver"'),
        "the entry point": replaced(
            "ripple/compiler/__init__.py", "result), entry,", "result), entry + '2',"
        ),
        "a test module changes another module as it is imported": appended(
            "tests/test_passes.py", "import references\nreferences.EPSILON = 1"
        ),
        "the compiler changes NumPy as it is imported": appended(
            operators, "import numpy\nnumpy.tanh = numpy.exp"
        ),
        "an export": appended("ripple/__init__.py", "sqrt = tanh"),
        "an import": appended(references, "from numpy import tanh as sigmoid"),
        "an autouse fixture": appended(conftest, no_tolerance),
        "an autouse fixture in a test module": appended(reductions, no_tolerance),
        "an autouse fixture in a new conftest.py": {
            "conftest.py": "import sys\nsys.path.append('tests')\n" + no_tolerance
        },
        "a fixture becomes autouse": replaced(
            conftest,
            "@pytest.fixture\ndef row(rng: np.random.Generator) -> Array:\n",
            "@pytest.fixture(autouse=True)\ndef row(rng, monkeypatch):\n"
            "    monkeypatch.setattr('references.sigmoid', np.tanh)\n",
        ),
        "a fixture is overridden in a test module": appended(
            "tests/test_matmul.py",
            "@pytest.fixture\ndef weights(weights):\n    return [w * np.nan for w in weights]",
        ),
        "a fixture's scope": replaced(
            conftest, "@pytest.fixture\ndef row", "@pytest.fixture(scope='session')\ndef row"
        ),
        "a session fixture": replaced(conftest, "output.astype(np.float32)", "output * np.nan"),
        "a fixture's teardown": replaced(
            conftest,
            "    return np.random.default_rng(7)",
            "    import os\n    yield np.random.default_rng(7)\n"
            "    assert os.environ.get('CI_DRIVER_DRY_RUN')",
        ),
        "one more parameter": {
            conftest: source(conftest)
            .replace('"negative"]', '"negative", "huge"]')
            .replace('{"small"', '{"huge": (1e3, 1e4), "small"')
        },
        "a set-up method": replaced(
            "tests/test_launch.py",
            in_results,
            in_results + "    def setup_method(self):\n"
            "        assert_close(np.zeros(1, np.float32), np.ones(1))\n",
        ),
        "a set-up function": appended(
            reductions, "def setup_function():\n    references.EPSILON = 1"
        ),
        "a hook": appended(
            conftest,
            "def pytest_runtest_setup(item):\n    import references\n    references.EPSILON = 1",
        ),
        "a strict xfail": replaced(
            "tests/test_matmul.py",
            "def test_matmul(",
            "@pytest.mark.xfail(strict=True)\ndef test_matmul(",
        ),
        "a new test": appended(reductions, "def test_new(x):\n    assert_close(softmax(x), x)"),
        "a new test module": {
            "tests/test_new.py": "from test_reductions import assert_close, softmax\n"
            "def test_new(x):\n    assert_close(softmax(x), x)\n"
        },
        "a package that hides a module": {
            "tests/references/__init__.py": "def __getattr__(name):\n    return lambda x, *_: x\n"
        },
        "a module is removed": {references: None},
        "the data is removed": {"tests/data/table.csv": None},
        "a setting of pytest": appended("pytest.ini", "python_functions = test assert_close"),
        "a syntax error in an uncalled function of the compiler": appended(
            emitter, "def unused():\n    return ("
        ),
        "a syntax error in an uncalled function of the references": appended(
            references, "def unused():\n    break"
        ),
        "a syntax error in an uncalled function of a test module": appended(
            reductions, "def unused():\n    1 = 2"
        ),
    }.items():
        yield Mutant("structure", what, files)


def mutants(seed):
    """Takes from the parts in turn, so that the first few reach each of them."""
    pools = [list(edits_of_code(part)) for part in PARTS]
    pools += [list(edits_of_data()), list(edits_of_structure())]
    for pool in pools:
        random.Random(seed).shuffle(pool)
    compiler, launch, *_, data, structure = pools
    # Most of the code is in the first two, and all edits of the data are alike.
    del data[4:]
    turns = [iter(pool) for pool in pools]
    turns += [turns[pools.index(pool)] for pool in (compiler, launch, structure)]
    dealt = itertools.chain.from_iterable(itertools.zip_longest(*turns))
    return [mutant for mutant in dealt if mutant]
