"""Makes `pytest --nbval` a regression test of the lessons' stored outputs.

BLAS kernels and thread counts move the last digits of anything trained, so decimal numbers are
compared within a tolerance. Whole numbers and all other text must match exactly.
"""

import math
import os
import re
from collections import defaultdict

import nbformat
from nbval.plugin import IPyNbCell, IPyNbFile

from hashkit.teaching.course import STORED_OUTPUT_VARIABLES, is_lesson

ABSOLUTE, RELATIVE = 0.025, 0.03
DECIMAL = re.compile(r"(-?\d+\.\d+(?:e[-+]?\d+)?)")
SOLUTION = re.compile(r"<details>(?:(?!</details>).)*?```python\n(.*?)```", re.DOTALL)

os.environ |= STORED_OUTPUT_VARIABLES


class Output(str):
    """Cell output that equals another when only its decimals differ, and by little."""

    __hash__ = None

    def __eq__(self, other):
        ours, theirs = DECIMAL.split(self), DECIMAL.split(other)
        return (
            len(ours) == len(theirs)
            and all(a.split() == b.split() for a, b in zip(ours[::2], theirs[::2], strict=True))
            and all(
                math.isclose(float(a), float(b), rel_tol=RELATIVE, abs_tol=ABSOLUTE)
                for a, b in zip(ours[1::2], theirs[1::2], strict=True)
            )
        )

    def __ne__(self, other):
        return not self == other


# nbval passes every output through `sanitize` just before it compares them.
IPyNbCell.sanitize = lambda _, value: Output(value) if isinstance(value, str) else value


def cells_then_solutions(self, cells=IPyNbFile.collect):
    """After a lesson's cells, run the code in its folded solutions, in the same kernel."""
    yield from cells(self)
    prose = "\n".join(cell.source for cell in self.nb.cells if cell.cell_type == "markdown")
    for number, code in enumerate(SOLUTION.findall(prose), 1):
        yield IPyNbCell.from_parent(
            self,
            name=f"Solution {number}",
            cell_num=number,
            cell=nbformat.v4.new_code_cell(code),
            options=defaultdict(bool),
        )


IPyNbFile.collect = cells_then_solutions


def pytest_ignore_collect(collection_path):
    """Only the numbered lessons are tests; a user's out.ipynb is not."""
    return (collection_path.suffix == ".ipynb" and not is_lesson(collection_path)) or None
