"""Finds the text that a live function was compiled from.

Files change after they are imported, so a text counts only if compiling it gives the function's own code.
"""

import ast
import bisect
import contextlib
import dis
import gc
import io
import linecache
import os
import sys
import tokenize
import warnings
import weakref
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from types import CodeType, FunctionType, ModuleType

from clary import _core
from clary._base.errors import CompileError

MAX_SOURCE_CHARACTERS = 4 << 20

FunctionNode = ast.FunctionDef | ast.Lambda


class Source:
    """One function's lines and tree."""

    def __init__(self, filename: str, file_lines: list[str], node: FunctionNode) -> None:
        self.filename = filename
        self.node = node
        self.first_line = _first_line(node)
        self.lines = [line.rstrip("\n") for line in file_lines[self.first_line - 1 : node.end_lineno]]
        self.tree = _core.Tree(node)
        self.free_names = [tuple(chain.split(".")) for chain in sorted(self.tree.free_names())]

    @cached_property
    def attributes(self) -> frozenset[str]:
        """The names that follow a dot."""
        return frozenset(node.attr for node in ast.walk(self.node) if isinstance(node, ast.Attribute))

    def __reduce__(self) -> tuple[object, ...]:
        return Source, (self.filename, [""] * (self.first_line - 1) + self.lines, self.node)


class _Text:
    """One version of a file."""

    def __init__(self, filename: str, lines: list[str]) -> None:
        self.filename = filename
        self.lines = lines

    @cached_property
    def compiled(self) -> tuple[ast.Module, CodeType]:
        text = "".join(self.lines)
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        with warnings.catch_warnings(action="ignore"), _collector_paused():
            return ast.parse(text, self.filename), compile(
                text, self.filename, "exec", flags, dont_inherit=True
            )

    @cached_property
    def _code_by_name(self) -> defaultdict[str, list[CodeType]]:
        index = defaultdict(list)
        for code in _nested_code(self.compiled[1]):
            index[code.co_name].append(code)
        return index

    def find(self, code: CodeType) -> FunctionNode | None:
        try:
            module = self.compiled[0]
        except (SyntaxError, ValueError):
            return None
        namesakes = self._code_by_name[code.co_name]
        for other in sorted(namesakes, key=lambda other: abs(other.co_firstlineno - code.co_firstlineno)):
            node = _node_of(module, other)
            if node and (other == code or _same_instructions(code, other, node)):
                return node
        return None


_texts: dict[str, list[_Text]] = {}
_captured: weakref.WeakKeyDictionary[FunctionType, _Text] = weakref.WeakKeyDictionary()
_sources: dict[int, Source] = {}  # By identity: equal code may come from two files.


def capture(function: FunctionType) -> None:
    """Keep today's text of the function's file, and of the files of the helpers that it can see."""
    if id(function.__code__) not in _sources and not _versions(function):
        raise _no_source(function.__code__, [])
    seen, pending = {function}, [function]
    while pending:
        current = pending.pop()
        if versions := _versions(current):
            _captured.setdefault(current, versions[-1])
        helpers = set(_visible_functions(current)) - seen
        seen |= helpers
        pending += helpers


def source_of(function: FunctionType) -> Source:
    """Raises CompileError if the function's text cannot be had."""
    code = function.__code__
    if id(code) not in _sources:
        remember_source(code, _find_source(function))
    return _sources[id(code)]


def remember_source(code: CodeType, source: Source) -> None:
    _sources[id(code)] = source
    weakref.finalize(code, _sources.pop, id(code), None)


def parameter_names(code: CodeType) -> tuple[str, ...]:
    """Without `*arguments` and `**keywords`."""
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]


def run_text(text: str, filename: str) -> dict[str, object]:
    """Run a module that has no file, so that its functions have a source. Returns its globals."""
    if len(text) > MAX_SOURCE_CHARACTERS:
        cause = f"the source has {len(text):,} characters, and the limit is {MAX_SOURCE_CHARACTERS:,}"
        raise CompileError(f"{filename}: {cause}", filename, 1, "source-too-large")
    version = _Text(filename, io.StringIO(text, newline=None).readlines())
    try:
        code = version.compiled[1]
    except (SyntaxError, ValueError) as error:
        raise _syntax_error(error, filename) from None
    except (RecursionError, MemoryError):
        raise _too_deep(filename, 1) from None
    linecache.cache[filename] = (len(text), None, version.lines, filename)
    # Kept in the globals, the text is freed with the last of its functions.
    namespace: dict[str, object] = {"__name__": filename, "__clary_text__": version}
    exec(code, namespace)
    return namespace


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Parsing makes many objects and no garbage. Looking for some would take a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _find_source(function: FunctionType) -> Source:
    code = function.__code__
    versions = _versions(function)
    # Some edits, as to a variable's annotation, leave the code as it was. So the captured text comes first.
    for text in sorted(reversed(versions), key=lambda text: text is not _captured.get(function)):
        try:
            if node := text.find(code):
                return Source(code.co_filename, text.lines, node)
        except (RecursionError, MemoryError):
            raise _too_deep(code.co_filename, code.co_firstlineno) from None
    raise _no_source(code, versions)


def _versions(function: FunctionType) -> list[_Text]:
    """Every text that the function's file has been seen to have, today's included."""
    filename = function.__code__.co_filename
    if (given := function.__globals__.get("__clary_text__")) and given.filename == filename:
        return [given]
    versions = _texts.setdefault(filename, [])
    found = [_cached_lines(function)]
    linecache.checkcache(filename)
    found.append(_cached_lines(function))
    if not (filename.startswith("<") or (found[-1] and os.path.isfile(filename))):
        found.append(_imported_lines(function))
    if filename == "<string>" and sys.argv[:1] == ["-c"]:
        found.append(io.StringIO(sys.orig_argv[-len(sys.argv)], newline=None).readlines())
    for lines in found:
        if lines and all(lines is not known.lines and lines != known.lines for known in versions):
            versions.append(_Text(filename, lines))
    return versions


def _cached_lines(function: FunctionType) -> list[str]:
    try:
        return linecache.getlines(function.__code__.co_filename, function.__globals__)
    except (SyntaxError, UnicodeDecodeError):  # From a loader, as for a zip file.
        return []


def _imported_lines(function: FunctionType) -> list[str]:
    """As `import` reads them. linecache refuses stray bytes in comments, and splits a zip's at form feeds."""
    filename, loader = function.__code__.co_filename, function.__globals__.get("__loader__")
    try:
        data = getattr(loader, "get_data", _core.read_file)(filename)
        lines = data.decode(errors="replace").encode().splitlines(keepends=True)
        encoding, _ = tokenize.detect_encoding(iter(lines).__next__)
    except (OSError, SyntaxError):
        return []
    return io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace").readlines()


def _visible_functions(function: FunctionType) -> Iterator[FunctionType]:
    names = {name for code in _nested_code(function.__code__) for name in code.co_names}
    values = [function.__globals__.get(name) for name in names]
    for cell in function.__closure__ or ():
        try:
            values.append(cell.cell_contents)
        except ValueError:  # Not assigned yet.
            continue
    modules = [value for value in values if isinstance(value, ModuleType)]
    values += [vars(module).get(name) for module in modules for name in names]
    return (value for value in values if isinstance(value, FunctionType))


def _nested_code(code: CodeType) -> Iterator[CodeType]:
    pending = [code]
    while pending:
        current = pending.pop()
        yield current
        pending += [constant for constant in current.co_consts if isinstance(constant, CodeType)]


def _first_line(node: ast.AST) -> int:
    return int(min(part.lineno for part in [node, *getattr(node, "decorator_list", ())]))  # type: ignore[union-attr]


def _node_of(module: ast.Module, code: CodeType) -> FunctionNode | None:
    line = code.co_firstlineno
    found: list[FunctionNode] = []
    start = bisect.bisect_left(module.body, line, key=lambda statement: statement.end_lineno or 0)
    pending: list[ast.AST] = [*module.body[start : bisect.bisect_right(module.body, line, key=_first_line)]]
    while pending:
        node = pending.pop()
        if hasattr(node, "end_lineno") and not _first_line(node) <= line <= node.end_lineno:
            continue
        is_namesake = isinstance(node, FunctionNode) and getattr(node, "name", "<lambda>") == code.co_name
        if is_namesake and _first_line(node) == line:
            found.append(node)  # type: ignore[arg-type]
        pending += ast.iter_child_nodes(node)
    if len(found) > 1:
        # Lambdas that share a line: the innermost whose body holds the code's instructions.
        found = [node for node in found if isinstance(node, ast.Lambda) and _holds(node.body, code)]
    return found[-1] if found else None


def _holds(body: ast.expr, code: CodeType) -> bool:
    start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    spans = [((line, column), (last, stop)) for line, last, column, stop in code.co_positions() if stop]
    return bool(spans) and all(start <= first and last <= end for first, last in spans)


def _same_instructions(live: CodeType, fresh: CodeType, node: FunctionNode) -> bool:
    """Whether two codes differ only by where and how they were compiled.

    A function may have moved in its file, IPython compiles a cell one statement at a time, and pytest
    rewrites `assert`.
    """
    rewritten: set[int] = set()
    if any("@pytest_ar" in code.co_names for code in _nested_code(live)):
        for statement in ast.walk(node):
            if isinstance(statement, ast.Assert):
                rewritten.update(range(statement.lineno, (statement.end_lineno or 0) + 1))
    skipped = {line - fresh.co_firstlineno for line in rewritten}
    return _instructions(live, skipped) == _instructions(fresh, skipped)


def _instructions(function: CodeType, skipped_lines: set[int]) -> set[tuple[object, ...]]:
    found: set[tuple[object, ...]] = set()
    for code in _nested_code(function):
        found.add((parameter_names(code), code.co_posonlyargcount))
        for instruction in dis.get_instructions(code):
            name, value, place = instruction.opname, instruction.argval, instruction.positions
            if place is None or place.lineno is None or name in ("PUSH_NULL", "EXTENDED_ARG", "NOP"):
                continue
            line = place.lineno - function.co_firstlineno
            is_jump = instruction.opcode in dis.hasjrel
            moved_by_rewriting = is_jump or value is None or name.startswith("LOAD_FAST")
            if line in skipped_lines or (skipped_lines and moved_by_rewriting):
                continue
            if is_jump or isinstance(value, CodeType):
                value = None
            found.add((name.replace("LOAD_METHOD", "LOAD_ATTR"), repr(value), line, place.col_offset))
    return found


def _no_source(code: CodeType, versions: list[_Text]) -> CompileError:
    filename, name = code.co_filename, code.co_name
    if versions and not filename.startswith("<"):
        cause = f"the file has changed since '{name}' was imported, so its source is gone. Import it again"
    else:
        cause = f"the source of '{name}' cannot be found. Put the function in a file"
    message = f"{filename}:{code.co_firstlineno}: {cause}, or give its text to clary.kernel_from_source."
    return CompileError(message, filename, code.co_firstlineno, "no-source")


def _too_deep(filename: str, line: int) -> CompileError:
    message = f"{filename}:{line}: the code nests too deeply for Python's parser. Split it into statements."
    return CompileError(message, filename, line, "too-deep")


def _syntax_error(error: Exception, filename: str) -> CompileError:
    import traceback

    message = "".join(traceback.format_exception_only(error)).rstrip()
    return CompileError(message, filename, getattr(error, "lineno", None) or 1, "syntax")
