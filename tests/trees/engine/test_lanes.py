"""Eight numbers at once, against numpy; and the loops that numba must vectorise by itself."""

import math
import re

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from trees.engine.boosting.histogram import find_bins
from trees.engine.compile import _OPTIONS
from trees.engine.lanes import WIDTH, any_lane, both, pick, read, repeated, where, write
from trees.engine.predicting.compact import write_keys
from trees.engine.predicting.constructed import construct
from trees.engine.tree import TERM


@numba.njit
def _calculate(given, found):
    a, b = read(given, 0), read(given, 1)
    write(found, 0, 2 * a + b / 3.0 - a * -b)
    write(found, 1, max(a, b))
    write(found, 2, where(both(a <= b, b > 0.5), a, repeated(7)))
    write(found, 3, math.sqrt(a))
    write(found, 4, math.expm1(-b))
    write(found, 5, math.log(a))
    return any_lane(a == b)


@given(arrays(float, (2, WIDTH), elements=st.floats(1e-100, 1e100) | st.floats(0.5, 2)))
def test_operations_match_numpy(numbers):
    (a, b), found = numbers, np.empty((6, WIDTH))
    assert _calculate(numbers, found) == (a == b).any()
    exact = 2 * a + b / 3.0 - a * -b, np.maximum(a, b), np.where((a <= b) & (b > 0.5), a, 7), a**0.5
    np.testing.assert_array_equal(found[:4], exact)
    np.testing.assert_allclose(found[4:], [np.expm1(-b), np.log(a)], rtol=1e-11)


def test_pick_reads_one_row_of_eight_columns():
    table, columns, found = np.arange(60.0).reshape(6, 10), np.arange(8) % 6, np.empty((1, WIDTH))
    numba.njit(lambda *a: write(a[0], 0, pick(a[1], a[2], 3)))(found, table, 10 * columns)
    np.testing.assert_array_equal(found[0], table[columns, 3])


@pytest.mark.skipif(bool(numba.config.BOUNDSCHECK), reason="bounds checks keep loops scalar")
def test_the_loops_over_a_block_are_vectorised():
    x, block = np.zeros(4), np.zeros((2, 4))
    for kernel, arguments in [
        (find_bins, (x, x, np.zeros(4, np.uint8))),
        (write_keys, (block, np.arange(2), 4, block.astype(np.uint64))),
        (construct, (np.zeros(0, TERM), x, block, 1, x)),
    ]:
        compiled = numba.njit(kernel.__wrapped__, **_OPTIONS)  # cached code cannot be inspected
        compiled(*arguments)
        assert re.search(r"fcmp \w+ <\d+ x double>", *compiled.inspect_llvm().values())
