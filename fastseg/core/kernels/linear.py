"""Small linear systems, for kernels."""

from typing import Any

from fastseg.jit.compiler import helper


@helper
def solve(system: Any) -> None:
    """Replace the last column of a positive definite system by its solution."""
    size = len(system)
    for i in range(size):
        for row in range(i + 1, size):
            factor = system[row, i] / system[i, i]
            for column in range(i, size + 1):
                system[row, column] -= factor * system[i, column]
    for i in range(size - 1, -1, -1):
        for column in range(i + 1, size):
            system[i, size] -= system[i, column] * system[column, size]
        system[i, size] /= system[i, i]
