"""Made-up logs."""

import numpy as np
import pandas as pd

from trees.logic import Examples

ENTITIES = ["card", "shop"]
DAY = pd.Timedelta(days=1)


def payments(seed=0, n=4000, days=60):
    """Fraud is a payment far above its card's usual, or one at a shop in that shop's bad weeks."""
    rng = np.random.default_rng(seed)
    card, shop = rng.integers(n // 40, size=n), rng.integers(n // 60, size=n)
    day = np.sort(rng.uniform(0, days, n))
    stolen = rng.random(n) < 0.02
    bad_from = rng.uniform(-20, 8 * days, n)[shop]
    amount = rng.lognormal(3, 1.5, n)[card] * rng.uniform(0.7, 1.3, n) * np.where(stolen, 4, 1)
    return pd.DataFrame(
        {
            "at": pd.Timestamp("2024-01-01") + pd.to_timedelta((day * 86400).round(), unit="s"),
            "card": [f"C{each:03}" for each in card],
            "shop": shop,
            "amount": amount.round(2),
            "channel": rng.choice(["online", "till"], n),
            "fraud": (stolen | ((day > bad_from) & (day < bad_from + 25))).astype(int),
        }
    )


def awkward(seed, n=120):
    """Many rows at one moment, gaps everywhere, rows out of order, and random labels."""
    rng = np.random.default_rng(seed)

    def some(values):
        return pd.Series(values).mask(rng.random(n) < 0.12)

    return pd.DataFrame(
        {
            "at": pd.Timestamp("1969-12-20") + rng.integers(60, size=n) * DAY / 2,
            "card": some(rng.integers(5, size=n)),
            "shop": some(rng.choice(["it's", "a\\b", "Ünï", "X), halt, ("], n)),
            "amount": some(rng.normal(size=n).round(1) * 10.0 ** (seed % 7 - 3)),
            "channel": some(rng.choice(["online", "till", "phone"], n)),
            "abroad": rng.random(n) < 0.3,
            "fraud": rng.choice(["no", "yes"], n, p=[0.6, 0.4]),
        }
    )


def log(frame, delay="2D", entities=ENTITIES):
    return Examples.from_log(frame, time="at", entities=entities, target="fraud", label_delay=delay)
