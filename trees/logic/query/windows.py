"""Kernels on ranges of rows that are sorted by owner and time.

Where the ranges' ends never fall from one to the next, each kernel's cost is linear.
"""

import numpy as np

from trees.engine.compile import kernel


@kernel
def count_before(
    times: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    limits: np.ndarray,
    inclusive: bool,
    places: np.ndarray,
) -> None:
    """Find in each range the first row that is not before its limit, or at it if ``inclusive``."""
    for i in range(len(limits)):
        low, high, limit = starts[i], stops[i], limits[i]
        while low < high:
            middle = low + (high - low) // 2
            if times[middle] < limit or (inclusive and times[middle] == limit):
                low = middle + 1
            else:
                high = middle
        places[i] = low


@kernel
def prefix_sums(values: np.ndarray, owners: np.ndarray, sums: np.ndarray) -> None:
    """Fill in each owner's running total, and beside it what rounding has lost of that.

    That gives about 32 digits, so a window's sum is right beside far larger values before it.
    Later rows and other owners change no bit of it.
    """
    total = lost = 0.0
    for i in range(len(values)):
        if i and owners[i] != owners[i - 1]:
            total = lost = 0.0
        new = total + values[i]
        added = new - total
        lost += (total - (new - added)) + (values[i] - added)
        sums[i, 0] = total = new
        sums[i, 1] = lost


@kernel
def range_sums(
    sums: np.ndarray, owners: np.ndarray, starts: np.ndarray, stops: np.ndarray, found: np.ndarray
) -> None:
    """Fill in the sum of each range, from ``prefix_sums``."""
    for i in range(len(starts)):
        before, last = starts[i] - 1, stops[i] - 1
        if last == before:
            found[i] = 0.0
        elif before < 0 or owners[before] != owners[last]:
            found[i] = sums[last, 0] + sums[last, 1]
        else:
            difference = sums[last, 0] - sums[before, 0]
            taken = sums[last, 0] - difference
            lost = (sums[last, 0] - (difference + taken)) + (taken - sums[before, 0])
            found[i] = difference + (lost + (sums[last, 1] - sums[before, 1]))


@kernel
def range_extremes(
    values: np.ndarray,
    sign: float,
    starts: np.ndarray,
    stops: np.ndarray,
    queue: np.ndarray,
    found: np.ndarray,
) -> None:
    """Fill in each range's greatest value, or with the sign −1 its least.

    The queue holds the rows that no later row in the range exceeds.
    """
    head = tail = row = 0
    for i in range(len(starts)):
        row = max(row, starts[i])
        while row < stops[i]:
            while head < tail and sign * values[queue[tail - 1]] <= sign * values[row]:
                tail -= 1
            queue[tail] = row
            tail, row = tail + 1, row + 1
        while head < tail and queue[head] < starts[i]:
            head += 1
        found[i] = values[queue[head]] if head < tail else np.nan


@kernel
def range_distinct(
    codes: np.ndarray, starts: np.ndarray, stops: np.ndarray, counts: np.ndarray, found: np.ndarray
) -> None:
    """Fill in the number of different codes in each range. ``counts`` has a 0 for each code."""
    left = right = n_distinct = 0
    for i in range(len(starts)):
        for row in range(left, min(starts[i], right)):
            counts[int(codes[row])] -= 1
            n_distinct -= counts[int(codes[row])] == 0
        for row in range(max(starts[i], right), stops[i]):
            n_distinct += counts[int(codes[row])] == 0
            counts[int(codes[row])] += 1
        left, right, found[i] = starts[i], stops[i], n_distinct
