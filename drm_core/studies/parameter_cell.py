"""Finding a notebook's parameters cell in the shell's history, and the names that it assigns."""

import ast
from collections.abc import Collection, Sequence

from drm_core.utils.errors import InputError

PARAMETERS_MARKER = "# Parameters:"
_INJECTED_MARKER = "# Parameters"  # papermill's


def _check_statement(statement: ast.stmt) -> None:
    """Refuse valid Python that looks like an assignment and assigns nothing."""
    match statement:
        case ast.AnnAssign(target=ast.Name(id=name), annotation=value, value=None) | ast.Expr(
            ast.Compare(left=ast.Name(id=name), comparators=[value])
        ) if not name.startswith("_"):
            remedy = f"{name} = {ast.unparse(value)}"
        case ast.Expr(ast.Dict() | ast.BinOp() | ast.Name()):
            remedy = "name = value"
        case _:
            return
    raise InputError(
        f"`{ast.unparse(statement)}` in the parameters cell sets nothing. Write `{remedy}`."
    )


def _find_assigned_names(source: str) -> list[str]:
    """Return the variables that `source` assigns at its top level. `_names` are the user's."""

    def visit(node: ast.AST) -> list[str]:
        if isinstance(node, ast.Name):
            return [node.id] if isinstance(node.ctx, ast.Store) else []
        if isinstance(node, ast.comprehension | ast.FunctionDef | ast.ClassDef | ast.Lambda):
            return []
        return [name for child in ast.iter_child_nodes(node) for name in visit(child)]

    try:
        module = ast.parse(source)
    except SyntaxError:
        raise InputError("The parameters cell is not valid Python. Correct and run it.") from None
    for statement in module.body:
        _check_statement(statement)
    return [name for name in visit(module) if not name.startswith("_")]


def find_parameter_names(
    history: Sequence[str], tagged_sources: Collection[str]
) -> tuple[list[str], list[str]]:
    """Return the names that the latest parameters cell assigned, and papermill's cell after it.

    The history has no tags, so a cell counts if it has the marker or is in `tagged_sources`.
    """
    injected_names: list[str] = []
    for source in reversed(history):
        lines = [line.strip() for line in source.splitlines()]
        if source in tagged_sources or any(line.startswith(PARAMETERS_MARKER) for line in lines):
            return _find_assigned_names(source), injected_names
        if _INJECTED_MARKER in lines and not injected_names:
            injected_names = _find_assigned_names(source)
    raise InputError(
        f"Run the parameters cell first. One of its lines must begin with `{PARAMETERS_MARKER}`."
    )
