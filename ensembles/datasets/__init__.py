"""Users' tables, the bundled suites and fundus photographs, as data sets ready to evaluate."""

from ensembles.datasets.dataset import Dataset, Options
from ensembles.datasets.read.tables import read_table
from ensembles.datasets.screening import from_frame
from ensembles.datasets.sources import Source, find_sources

__all__ = ["Dataset", "Options", "Source", "find_sources", "from_frame", "read_table"]
