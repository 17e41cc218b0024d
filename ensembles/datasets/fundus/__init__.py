"""Fundus photographs: finding them in a folder, and describing each by numbers."""

__all__ = ["FundusFeatures"]


def __getattr__(name: str) -> type:
    # On demand, so that finding photographs does not need the images extra.
    if name != "FundusFeatures":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ensembles.datasets.fundus.transformer import FundusFeatures

    return FundusFeatures
