"""What a random cut pays for sending unknown values anywhere but with its heavier side.

If that were free, values that are missing at random would be fitted as if they told the class.
"""

import numpy as np

from trees.engine.compile import routine

GAP_CHARGE = 2.0  # in log-likelihood
TELLING = 4.0  # a χ² for each degree of freedom; gaps that differ more by class pay nothing


@routine
def set_gap_charges(
    columns: np.ndarray, class_start: np.ndarray, labels: np.ndarray, charges: np.ndarray
) -> None:
    """Fill in each column's charge, from rows that are in class order. ``class_start`` is space."""
    n_rows, n_classes, at = len(labels), len(class_start) - 1, 0
    for c in range(n_classes + 1):
        while at < n_rows and labels[at] < c:
            at += 1
        class_start[c] = at
    for j in range(len(columns)):
        n_gaps = squares = 0.0
        for c in range(n_classes):
            own, n = columns[j, class_start[c] : class_start[c + 1]], 0
            for i in range(len(own)):
                n += own[i] != own[i]
            n_gaps += n
            squares += n * n / max(len(own), 1)
        share = n_gaps / n_rows
        tells = squares - n_gaps * share > TELLING * (n_classes - 1) * share * (1.0 - share)
        charges[j] = 0.0 if tells else GAP_CHARGE
