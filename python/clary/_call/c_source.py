"""What the text of OpenCL C shows about how a kernel may be launched."""

import re

_COMMENT_OR_STRING = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'\\?.'""", re.DOTALL)
_KERNEL = re.compile(r"\b(?:__)?kernel\s+void\s+(\w+)\s*\([^{};]*\{")
_BRACE = re.compile("[{}]")
_OTHER_AXIS = re.compile(r"\bget_(?:global|local|group|num)_\w+\s*\((?!\s*0\s*\))|#\s*include")
_WORK_GROUP = re.compile(r"\b(?:(?:__)?local\b|barrier|get_(?:local|group|num)_|reqd_work_group_size)")


def without_comments(source: str) -> str:
    """Or strings."""
    return _COMMENT_OR_STRING.sub(" ", source)


def code_of(kernel: str, source: str) -> str:
    """The source without comments, strings, or the other kernels that nothing calls."""
    code = without_comments(source)
    for head in reversed(list(_KERNEL.finditer(code))):
        if head[1] == kernel or len(re.findall(rf"\b{head[1]}\s*\(", code)) > 1:
            continue
        depth = 1
        for brace in _BRACE.finditer(code, head.end()):
            depth += 1 if brace[0] == "{" else -1
            if depth == 0:
                code = code[: head.start()] + code[brace.end() :]
                break
    return code


def may_use_other_axes(code: str) -> bool:
    """Other than axis 0."""
    return bool(_OTHER_AXIS.search(code))


def uses_work_group(code: str) -> bool:
    return bool(_WORK_GROUP.search(code))
