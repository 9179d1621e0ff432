"""What the source of a notebook's cell says of its variables."""

import ast
import difflib
import re
from collections.abc import Collection
from functools import cached_property

_PAPERMILLS_HEADING = "# Parameters\n"


class Cell:
    def __init__(self, source: str) -> None:
        self.source = source

    @cached_property
    def _statements(self) -> list[ast.stmt]:
        """Outside the cell's definitions. Under a magic such as %%time, those of its body."""
        from IPython.core.inputtransformer2 import TransformerManager

        body = re.sub(r"\A(\s*%%.*)+", "", self.source)
        try:
            lines = ast.parse(TransformerManager().transform_cell(body)).body
        except SyntaxError:
            return []
        return [line for line in lines if not isinstance(line, ast.FunctionDef | ast.ClassDef)]

    @cached_property
    def _nodes(self) -> list[ast.AST]:
        return [node for line in self._statements for node in ast.walk(line)]

    @property
    def assigned(self) -> set[str]:
        """The variables on the left of an `=`."""
        targets = [t for node in self._nodes if isinstance(node, ast.Assign) for t in node.targets]
        targets += [node.target for node in self._nodes if isinstance(node, ast.AnnAssign)]
        return _variables([node for target in targets for node in ast.walk(target)], ast.Store)

    @property
    def used(self) -> set[str]:
        updated: list[ast.AST] = [n.target for n in self._nodes if isinstance(n, ast.AugAssign)]
        return _variables(self._nodes, ast.Load) | _variables(updated, ast.Store)

    @property
    def values(self) -> dict[str, ast.expr]:
        """The right side of each plain assignment."""
        lines = [line for line in self._statements if isinstance(line, ast.Assign)]
        return {t.id: line.value for line in lines for t in line.targets if isinstance(t, ast.Name)}

    @property
    def has_papermills_heading(self) -> bool:
        return self.source.startswith(_PAPERMILLS_HEADING)

    def is_papermills_for(self, names: Collection[str]) -> bool:
        """Wherever it stands. People write that heading too, but not in all of papermill's form."""
        return (
            self.has_papermills_heading
            and self.source.endswith("\n")
            and len(self.values) == len(self._statements)
            and self.used <= {"float"}
            and bool(self.resembling(names))
        )

    def resembling(self, names: Collection[str]) -> set[str]:
        """The assigned variables that are among `names`, or misspell one."""
        return {n for n in self.assigned if difflib.get_close_matches(n, names, cutoff=0.8)}


def _variables(nodes: list[ast.AST], use: type) -> set[str]:
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, use)}
