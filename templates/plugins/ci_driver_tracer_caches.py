"""Recognises the functions that fill a cache.

A test that finds a cache filled does not run the code that filled it, and depends on it all the
same. A function counts as a cache if:

- `functools.lru_cache` wraps it, or a decorator of its own is named like a cache;
- it tests some place outside its own variables, and also writes there; or
- it assigns to a global place something that it has computed, and does not undo that.

What it leaves to a function of its module, or to a method of `self`, counts as done by itself.
"""

from __future__ import annotations

import ast
import functools
import re
import weakref
from opcode import opmap
from types import CodeType, FrameType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any, Iterable, Iterator, NamedTuple, Tuple

from ci_driver_tracer_files import Files, read

Place = Tuple[str, ...]  # A name and its attributes. `self.table[key]` is ("self", "table").
CodeKey = Tuple[str, int, str]

CACHE_WORDS = re.compile(r"cache|memo|lazy|once|singleton", re.IGNORECASE)
WRITING_METHOD = re.compile(
    r"_*(add|append|extend|insert|update|put|set|store|save|cache|remember|register)"
    r"($|_|default|item_|attr_)"
)
GETTER = re.compile(r"_*(get_|instance|current)")
SETTINGS = ("os", "sys")  # A test that writes to `os.environ` is no cache.
STORES = {opmap[f"STORE_{kind}"] for kind in ("GLOBAL", "SUBSCR", "ATTR", "DEREF")}
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Cache(NamedTuple):
    """Where a function keeps its results."""

    is_global: bool = False
    is_in_closure: bool = False
    in_parameters: tuple[Place, ...] = ()


# The descriptors of a named tuple's fields, and of slots.
FIELDS = (type(vars(Cache)["is_global"]), MemberDescriptorType)


def key_of(code: CodeType) -> CodeKey:
    return code.co_filename, code.co_firstlineno, code.co_name


def may_write(code: CodeType) -> bool:
    """Spares most functions from being parsed."""
    if not STORES.isdisjoint(code.co_code[::2]):
        return True
    return any(WRITING_METHOD.match(name) or name == "setattr" for name in code.co_names)


def nodes_in(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Yields nodes in the order of the source, without those of inner functions."""
    pending = list(roots)[::-1]
    while pending:
        node = pending.pop()
        if not isinstance(node, SCOPES):
            yield node
            if not isinstance(node, (ast.Name, ast.Constant)):
                pending += list(ast.iter_child_nodes(node))[::-1]


def parse_function(lines: list[bytes], code: CodeType) -> ast.AST | None:
    """Parses one function, which is much quicker than parsing its file."""
    first = code.co_firstlineno - 1
    indent = len(lines[first]) - len(lines[first].lstrip())
    for end in range(first + 1, len(lines) + 1):
        text = lines[end].lstrip() if end < len(lines) else b""
        may_end = text[:1] not in b"#)" and len(lines[end]) - len(text) <= indent
        if may_end or end == len(lines):
            source = b"".join(lines[first:end]).decode(errors="replace")
            try:
                node: Any = ast.parse("if 1:\n" + source if indent else source).body[0]
            except SyntaxError:  # It goes on, after a decorator or within a string.
                continue
            return node.body[0] if indent else node  # type: ignore[no-any-return]
    return None


class Summary:
    """What one function does with the places outside its own variables."""

    def __init__(self, node: Any, code: CodeType, names: dict[str, Any]) -> None:
        self.names = names
        self.parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        self.variables = {*code.co_varnames, *code.co_cellvars}.difference(self.parameters)
        self.aliases: dict[str, Place] = {}
        self.sources: dict[str, set[Place]] = {}  # What each variable's value was made from.
        self.computed: set[str] = set()  # The variables whose values come from calls.
        self.written: set[Place] = set()
        self.assigned: set[Place] = set()  # Those that were given a computed value.
        self.restored: set[Place] = set()
        self.tested: set[Place] = set()
        self.returned: set[Place] = set()
        self.called: set[Place] = set()
        for each in nodes_in(node.body):
            self.visit(each)

    def visit(self, node: Any) -> None:
        if isinstance(node, ast.Call):
            self.visit_call(node)
        elif isinstance(node, (ast.If, ast.IfExp, ast.While)):
            self.tested |= self.mentioned([node.test])
        elif isinstance(node, ast.BoolOp):
            self.tested |= self.mentioned(node.values[:-1])
        elif isinstance(node, ast.Assign):
            self.assign(node.targets, node.value)
        elif type(node).__name__ in ("AnnAssign", "NamedExpr") and node.value:
            self.assign([node.target], node.value)
            if not isinstance(node, ast.AnnAssign):  # It is usually a condition.
                self.tested |= self.mentioned([node.value])
        elif isinstance(node, ast.Return) and node.value:
            self.returned |= self.mentioned([node.value])
        elif isinstance(node, ast.AugAssign):
            self.write(self.target_of(node.target))
        elif isinstance(node, ast.Try):
            self.tested |= self.mentioned(node.body[:1] if node.handlers else [])
            stores = (each for each in nodes_in(node.finalbody) if isinstance(each, ast.Assign))
            self.restored.update(self.target_of(each.targets[0]) for each in stores)
        elif isinstance(node, ast.With) and "suppress" in ast.dump(node.items[0]):
            self.tested |= self.mentioned(node.body[:1])
        elif isinstance(node, ast.alias):
            self.variables.discard(node.asname or node.name.partition(".")[0])

    def visit_call(self, call: ast.Call) -> None:
        callee = self.place_of(call.func)
        self.called.add(callee)
        if callee in (("setattr",), ("object", "__setattr__")) and len(call.args) == 3:
            self.write(self.attribute_of(call.args[0], call.args[1]), call.args[2:])
        elif (
            len(callee) > 1 and WRITING_METHOD.match(callee[-1]) and not self.is_module(callee[:-1])
        ):
            self.write(callee[:-1], call.args if callee[-1] in ("update", "extend") else ())

    def assign(self, targets: Iterable[Any], value: ast.expr) -> None:
        for target in targets:
            if isinstance(target, (ast.Tuple, ast.List)):
                self.assign(target.elts, value)
            elif isinstance(target, ast.Name) and target.id in self.variables:
                self.sources.setdefault(target.id, set()).update(self.mentioned([value]))
                self.aliases[target.id] = self.place_of(value) or self.aliases.get(target.id, ())
                if not self.place_of(value) and self.is_computed([value]):
                    self.computed.add(target.id)
            else:
                self.write(self.target_of(target), [value])

    def write(self, place: Place, values: Iterable[ast.AST] = ()) -> None:
        if place and place[0] not in SETTINGS:
            self.written.add(place)
            if self.is_computed(values):
                self.assigned.add(place)

    def is_computed(self, values: Iterable[ast.AST]) -> bool:
        return any(
            isinstance(node, ast.Call) or (isinstance(node, ast.Name) and node.id in self.computed)
            for node in nodes_in(values)
        )

    def is_module(self, place: Place) -> bool:
        value = self.names.get(place[0])
        for name in place[1:]:
            value = vars(value).get(name) if type(value) is ModuleType else None
        return issubclass(type(value), ModuleType)

    def target_of(self, node: ast.AST) -> Place:
        is_own = isinstance(node, ast.Name) and node.id in (*self.variables, *self.parameters)
        return () if is_own else self.place_of(node)

    def attribute_of(self, owner: ast.AST, name: ast.AST) -> Place:
        place = self.place_of(owner)
        return (*place, str(name.value)) if place and isinstance(name, ast.Constant) else place

    def place_of(self, node: ast.AST) -> Place:
        """Gives the place that an expression reads, if it is one."""
        if isinstance(node, ast.Name):
            return self.aliases.get(node.id, ()) if node.id in self.variables else (node.id,)
        if isinstance(node, ast.Subscript):
            return self.place_of(node.value)
        if isinstance(node, ast.Attribute):
            place = self.place_of(node.value)
            return (*place, node.attr) if place and node.attr != "__dict__" else place
        if not isinstance(node, ast.Call):
            return ()
        callee = self.place_of(node.func)
        if callee in (("getattr",), ("hasattr",)) and len(node.args) > 1:
            return self.attribute_of(*node.args[:2])
        if callee in (("vars",), ("type",)) and node.args:
            return self.place_of(node.args[0]) if callee == ("vars",) else ("type()",)
        if callee[1:] and callee[-1] in ("get", "setdefault"):
            return callee[:-1]
        is_getter = (
            callee and not node.args and (GETTER.match(callee[-1]) or callee == ("globals",))
        )
        return callee if is_getter else ()

    def mentioned(self, roots: Iterable[ast.AST]) -> set[Place]:
        """Gives the places that some code reads, directly or through a variable."""
        places: set[Place] = set()
        pending = list(roots)
        while pending:
            node = pending.pop()
            if isinstance(node, ast.Name) and node.id in self.sources:
                places |= self.sources[node.id]
            elif isinstance(node, ast.Attribute) and self.place_of(node):
                places.add(self.place_of(node))
            elif not isinstance(node, ast.Constant):
                if isinstance(node, (ast.Name, ast.Call)):
                    places.add(self.place_of(node))
                pending += ast.iter_child_nodes(node)
        return places - {()}

    def as_seen_from(self, owner: Place, places: Iterable[Place]) -> set[Place]:
        """Translates places for a caller, which has called this as a method of `owner` if any."""
        own = self.parameters[:1] if owner else ()
        return {
            owner + place[1:] if place[:1] == own else place
            for place in places
            if place[:1] == own or place[0] not in self.parameters
        }


def is_tested(place: Place, tested: Iterable[Place]) -> bool:
    """`self.table` is tested by `self.table.has(key)`, but not by a mere `self`."""
    return any(
        other[: len(place)] == place or (other[1:] and place[: len(other)] == other)
        for other in tested
    )


class Caches:
    def __init__(self, files: Files) -> None:
        self.files = files
        self.known: dict[CodeKey, Cache | None] = {}
        self.summaries: dict[CodeKey, Summary | None] = {}
        self.lines: dict[str, list[bytes]] = {}
        self.wrap_update_wrapper()

    def wrap_update_wrapper(self) -> None:
        """`lru_cache` is written in C, and so has no frame to be recognised by."""
        update_wrapper, cache_type = functools.update_wrapper, type(functools.lru_cache()(len))

        @functools.wraps(update_wrapper)
        def notice_and_update(wrapper: Any, wrapped: Any, *rest: Any, **named: Any) -> Any:
            if type(wrapper) is cache_type:
                self.add(wrapped)
            return update_wrapper(wrapper, wrapped, *rest, **named)

        functools.update_wrapper = notice_and_update

    def add(self, cached: Any) -> None:
        if isinstance(cached, type):
            cached = getattr(cached, "__init__", None)
        cached = cached.func if isinstance(cached, functools.partial) else cached
        cached = getattr(cached, "__func__", cached)
        if isinstance(cached, FunctionType):
            self.known[key_of(cached.__code__)] = Cache(is_global=True)

    def of(self, code: CodeType, frame: FrameType) -> Cache | None:
        key = key_of(code)
        if key not in self.known:
            self.known[key] = self.judge(code, frame)
        return self.known[key]

    def judge(self, code: CodeType, frame: FrameType) -> Cache | None:
        if code.co_name == "<module>":  # `sys.modules` is a cache too. `eval` is not.
            return None if code.co_filename.startswith("<") else Cache(is_global=True)
        if code.co_name == "__get__" and frame.f_globals is vars(functools):
            return Cache(in_parameters=(("instance",),))  # Of `cached_property`.
        if not (code.co_name.isidentifier() and self.lines_of(code)):
            return None
        decorators = self.decorators(code)
        if CACHE_WORDS.search(decorators):
            is_property = "property" in decorators and code.co_argcount
            return Cache(in_parameters=(code.co_varnames[:1],)) if is_property else Cache(True)

        callees = callees_of(code, frame)
        writers = {name: callee for name, callee in callees.items() if may_write(callee.__code__)}
        summary = self.summary_of(code, frame.f_globals) if writers or may_write(code) else None
        if summary is None:
            return None
        tested, written = set(summary.tested), set(summary.written)
        for name in summary.called.intersection(writers) if tested else ():
            inner = self.summary_of(writers[name].__code__, writers[name].__globals__)
            if inner:
                unchecked = (place for place in inner.written if not is_tested(place, inner.tested))
                written |= inner.as_seen_from(name[:-1], unchecked)
        for name in summary.tested.intersection(callees) if written else ():
            inner = self.summary_of(callees[name].__code__, callees[name].__globals__)
            if inner:
                reads = inner.returned | inner.tested
                unchanged = (place for place in reads if not is_tested(place, inner.written))
                tested |= inner.as_seen_from(name[:-1], unchanged)
        outer = {*summary.parameters, *code.co_freevars}
        places = {place for place in written if is_tested(place, tested)}
        places |= {place for place in summary.assigned if place[0] not in outer}
        places -= summary.restored
        if not places:
            return None
        return Cache(
            is_global=any(place[0] not in outer for place in places),
            is_in_closure=any(place[0] in code.co_freevars for place in places),
            in_parameters=tuple(place for place in places if place[0] in summary.parameters),
        )

    def lines_of(self, code: CodeType) -> list[bytes]:
        """Gives the lines of a function's file. Of other projects, only their caches are read."""
        path = code.co_filename
        if path not in self.lines:
            is_cache = CACHE_WORDS.search("/".join(path.split("/")[-2:]))
            is_read = is_cache or self.files.find(path) or self.files.in_workspace(path)
            self.lines[path] = ((is_read and read(path)) or b"").splitlines(keepends=True)
        return self.lines[path] if code.co_firstlineno <= len(self.lines[path]) else []

    def decorators(self, code: CodeType) -> str:
        names = []
        for line in self.lines_of(code)[code.co_firstlineno - 1 :]:
            if re.match(rb"\s*(async\s+)?def\s", line):
                break
            names += re.findall(rb"^\s*@(?!pytest\.)([\w.]+)", line)
        return b" ".join(names).decode()

    def summary_of(self, code: CodeType, names: dict[str, Any]) -> Summary | None:
        key = key_of(code)
        if key not in self.summaries:
            lines = self.lines_of(code) if code.co_name.isidentifier() else []
            node = parse_function(lines, code) if lines else None
            is_function = isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
            self.summaries[key] = Summary(node, code, names) if is_function else None
        return self.summaries[key]


def callees_of(code: CodeType, frame: FrameType) -> dict[Place, FunctionType]:
    """Finds the functions of its module, and the methods of `self`, that running code names."""
    found: dict[Place, Any] = {(name,): frame.f_globals.get(name) for name in code.co_names}
    if code.co_argcount:
        owner = frame.f_locals.get(code.co_varnames[0])
        kind: Any = owner if issubclass(type(owner), type) else type(owner)
        for name in code.co_names:
            method: Any = class_attribute(kind, name)
            is_wrapped = type(method) in (classmethod, staticmethod)
            found[code.co_varnames[0], name] = method.__func__ if is_wrapped else method
    return {name: value for name, value in found.items() if type(value) is FunctionType}


def owners_of(cache: Cache, frame: FrameType) -> list[weakref.ref[Any] | None]:
    """Finds the objects that a running function keeps its results in. None is for one unknown."""
    if cache.is_global or (cache.is_in_closure and not is_inside_its_maker(frame)):
        return [None]
    return [owner_of(place, frame.f_locals.get(place[0])) for place in cache.in_parameters]


def is_inside_its_maker(frame: FrameType) -> bool:
    """Whether the function that made a closure still runs, so that its variables are its own."""
    code, outer = frame.f_code, frame.f_back
    while outer:
        if outer.f_globals is frame.f_globals and any(c is code for c in outer.f_code.co_consts):
            return True
        outer = outer.f_back
    return False


def owner_of(place: Place, value: object) -> weakref.ref[Any] | None:
    """Follows a place to the last object that can be referred to weakly. Runs none of its code."""
    owner = None
    for name in (*place[1:], ""):
        kind = type(value)
        if kind.__weakrefoffset__:
            owner = weakref.ref(value)
        try:
            attributes = object.__getattribute__(value, "__dict__")
        except AttributeError:
            attributes = {}
        if name in attributes:
            value = attributes[name]
            continue
        inherited = class_attribute(kind, name) if name else None
        if type(inherited) not in FIELDS:  # All instances of a class share its containers.
            return None if name == "__class__" or hasattr(type(inherited), "clear") else owner
        value = getattr(value, name, None)
    return owner


def class_attribute(kind: type, name: str) -> object:
    for each in kind.__mro__:
        if name in each.__dict__:
            return each.__dict__[name]
    return None
