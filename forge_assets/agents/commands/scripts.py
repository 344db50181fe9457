"""What a Python script that is given on a command line writes. It is parsed, and never run."""

import ast
import warnings
from collections import defaultdict


def script_edits(script: str) -> list[tuple[str, str, str]]:
    """Each file that it writes, with the literal text that it takes out and puts in."""
    if "write" not in script and "open" not in script:
        return []
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = [n for n in ast.walk(ast.parse(script)) if isinstance(n, ast.Assign | ast.Call)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    values: dict[str, str] = {}
    old, new, written, read = defaultdict(list), defaultdict(list), list[str](), ""

    def text(node: ast.expr) -> str:
        match node:
            case ast.Constant(str(value)):
                return value
            case ast.Name(name):
                return values.get(name, "")
            case ast.Call(ast.Name("Path") | ast.Attribute(attr="Path"), [given]):
                return text(given)
        return ""

    for node in sorted(nodes, key=lambda node: (node.end_lineno, node.end_col_offset)):
        match node:
            case ast.Assign([ast.Name(name)], value):
                values[name] = text(value)
            case ast.Call(ast.Name("open"), [file, mode, *_]) if text(mode)[:1] in ("w", "a"):
                written.append(text(file))
            case ast.Call(ast.Name("open"), [file, *_]):
                read = text(file)
            case ast.Call(ast.Attribute(file, "read_text")):
                read = text(file)
            case ast.Call(ast.Attribute(attr="replace"), [before, after, *_]):
                old[read].append(text(before))
                new[read].append(text(after))
            case ast.Call(ast.Attribute(file, "write_text"), [body, *_]):
                written.append(text(file))
                new[text(file)].append(text(body))
            case ast.Call(ast.Attribute(attr="write"), [body]) if written:
                new[written[-1]].append(text(body))
    return [(p, "\n".join(old[p]), "\n".join(new[p])) for p in dict.fromkeys(written) if p]
