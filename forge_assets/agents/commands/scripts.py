"""What a Python script that is given on a command line writes. It is parsed, and never run."""

import ast
import warnings
from collections import defaultdict


def script_edits(script: str) -> list[tuple[str, str, str]]:
    """Each file that it writes, with the literal text that it takes out and puts in."""
    if "write" not in script:
        return []
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = [n for n in ast.walk(ast.parse(script)) if isinstance(n, ast.Assign | ast.Call)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    values: dict[str, str] = {}
    old, new, written, path = defaultdict(list), defaultdict(list), dict[str, None](), ""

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
            case ast.Call(ast.Name("open"), [file, *_]) | ast.Call(
                ast.Attribute(file, "read_text")
            ):
                path = text(file)
            case ast.Call(ast.Attribute(attr="replace"), [before, after, *_]):
                old[path].append(text(before))
                new[path].append(text(after))
            case ast.Call(
                ast.Attribute(file, "write_text" | "write" | "writelines" as how), [body, *_]
            ):
                if how == "write_text":
                    path = text(file)
                elif isinstance(file, ast.Attribute):  # such as `sys.stdout`
                    continue
                written[path] = None
                new[path].append(text(body))
    return [(path, "\n".join(old[path]), "\n".join(new[path])) for path in written if path]
