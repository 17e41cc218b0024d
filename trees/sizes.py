"""Every constant that makes a model, or its speed, depend on the size of a table.

Kernels read some of them, so compiled code is kept under a hash of this file too.
"""

# Bags of the default members

MAX_DRAWS = 24_000
"""For one bag. On a million rows, larger bags cost time in proportion and rank no better."""

MAJORITY_RATIO = 20.0
"""UBEAT's most draws from a common class for each row of the rarest. More rows than the classic
one to one show where the common class lies; the weights restore the balance."""

# One generation of the budgeted search

CANDIDATE_ROWS = 300
"""Of one class, to grow the candidates on and again to validate them. This is enough to choose a
subset and a root, and only the chosen tree is grown on the whole bag."""

MAX_SOFT_ROWS = 4000
MAX_SOFT_NODES = 1000
"""Past either, a tree's thresholds are hard. Soft ones are slow to score, and many rows place a
threshold well."""

AMPLE_ROWS_PER_COLUMN = 30
"""With more in a bag, fewer columns count as weak: a tree can then sort them out by itself."""

MANY_WEAK_COLUMNS = 20
"""A few weak columns do no harm, so they are seldom dropped until there are more than this."""

SMALL_NODE = 24
"""Rows. Each doubling from here earns a node two more random cuts, as its split matters more."""

# Logical trees

LARGE_NODE = 1000
"""Weight. From here a test also pays for having been chosen among many, which stops growth on
noise. In a smaller node that charge would cut off real tests."""

# Risks

EXTRAPOLATE_RISKS_FROM = 10_000
"""Rows. The large trees of a large table vote noisily, which would leave risks a quarter too low.
On a small table the error is under a tenth, and the correction would be felt in the time."""

MAX_CALIBRATION_ROWS = 5_000
"""Of one class. The risk map has two or a few numbers, which more rows would not change."""

# Speed alone: these change no result

FEW_ROWS = 8
"""So few are encoded faster cell by cell than column by column."""

MIN_BULK_ROWS = 32
"""With fewer rows, the plain traversal is faster than the bulk methods."""

BLOCK_ROWS = 2048
"""Rows scored together. A block's columns then stay in a core's cache."""

NODES_AT_ONCE = 100_000
"""Rereading the rows for each so many nodes is cheaper than rereading all trees for each block."""

MAX_DENSE_NODES = 1000
"""The dense method takes every row through every node, which pays in small trees only."""

ROWS_PER_THREAD = 10_000
"""With fewer to score, starting a thread costs more than it saves."""

# Screening

SURVEY_ROWS_PER_ROOT = 64
"""Times the root of the number of rows, for a first look at each column. A value that occurs twice
in the table then shows both rows about 2,000 times, whatever the table's size."""

GLANCE_ROWS = 64
"""Enough to see that a column holds fractions or only a few values, and so is no code."""

MAX_COMPARED_COLUMNS = 128
"""So many possible subjects are each compared with so many columns, to see which are constant
within them. In a wider table, the rest are judged by the label alone."""

MANY_VALUES = 20
"""Fewer are a category even if they settle the label, and are often all different by chance."""

FEW_VISITS = 12
"""Rows of one value. A person seldom has more, and a shop or a postcode usually does."""

LEAK_ROWS_PER_CLASS = 2000
"""More would not change whether an AUROC is nearly perfect."""
