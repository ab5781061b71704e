"""The local server runs a request a few rows at a time, since a call to the graph cannot be interrupted."""

from collections.abc import Iterator

import numpy as np

from tfcharparse.inference.parser import Lines

SLICE_BYTES = 64_000  # a fraction of a second's work
Outputs = dict[str, np.ndarray]


def slices(lines: Lines) -> Iterator[Lines]:
    """Yields at least one run of rows. Each has at most SLICE_BYTES, or is a single row."""
    first = size = 0
    for index, row in enumerate(zip(*lines.values(), strict=True)):
        row_size = sum(map(len, row))
        if index > first and size + row_size > SLICE_BYTES:
            yield {name: column[first:index] for name, column in lines.items()}
            first, size = index, 0
        size += row_size
    yield {name: column[first:] for name, column in lines.items()}


def joined(answers: list[Outputs]) -> Outputs:
    """The outputs that one call with all the rows would have given."""
    if len(answers) == 1:
        return answers[0]
    return {name: _stacked([answer[name] for answer in answers]) for name in answers[0]}


def _stacked(arrays: list[np.ndarray]) -> np.ndarray:
    if arrays[0].ndim == 2:
        width = max(array.shape[1] for array in arrays)
        arrays = [_widened(array, width) for array in arrays]
    return np.concatenate(arrays)


def _widened(array: np.ndarray, width: int) -> np.ndarray:
    wide = np.full((len(array), width), b"" if array.dtype == object else 0, array.dtype)
    wide[:, : array.shape[1]] = array
    return wide
