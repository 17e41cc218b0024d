"""The parts of an encoded date that recur, and so carry forward in time."""

from collections.abc import Callable

import numpy as np

CALENDAR: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "hour": lambda seconds: seconds // 3600 % 24,
    "weekday": lambda seconds: (seconds // 86400 + 3) % 7,  # from Monday; 1970 began on a Thursday
}
