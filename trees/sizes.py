"""The constants that make a model depend on the size of a table, and the main ones of its speed.

Kernels read some of them, so compiled code is kept under a hash of this file too.
"""

# Bags of the default members

MAX_DRAWS = 24_000
"""For one bag. On a million rows, larger bags cost time in proportion and rank no better."""

FEW_DRAWS = 2400
LEAST_DRAWN_SHARE = 0.1
PILOT_GAINS = 0.01, 0.05
PILOT_RARE_ROWS = 400
"""Where labels are noisy, small bags rank better than large ones, and take far less time. So a few
trees are grown on each kind. If large bags win up to the first of these shares of what small ones
lack in average precision, bags get few draws, and from the second, all. With fewer rare rows the
gain cannot be measured. Few draws are at least that share of the rows, which a large table affords.
"""

WIDE_TABLE = 300
FEWEST_COLUMNS = 128
MOST_COLUMNS = 1000
SCREENED_ROWS = 4000
"""Of more than the first many columns, a population gets the fewest, and two more for each that
looks useful on so many rows, up to the most. In a narrower table the genetic search does as well.
Boosting keeps all columns, as it can find those that matter only beside another."""

MAJORITY_RATIO = 20.0
"""UBEAT's most draws from a common class for each row of the rarest. More rows than the classic
one to one show where the common class lies; the weights restore the balance."""

# One generation of the budgeted search

CANDIDATE_ROWS = 300
"""Of one class, to grow the candidates on and again to validate them. This is enough to choose a
subset and a root, and only the chosen tree is grown on the whole bag."""

CANDIDATE_LEAF_SHARE = 0.05
REGROWN_SHRINKAGE = 2.0
"""Candidates of which only the root is to be kept have so much of a bag's weight in a leaf. Being
shallow, they lose less to noise than the full tree will. So where rare rows are too few for a
pilot to measure the noise, a hard tree is shrunk so many times more."""

LEAF_PER_SHRINKAGE = 2.0
"""Where small bags serve as well as large ones, a node of under twice so many times the shrinkage
is not split: it would only fit noise. Where the pilot is less sure, this falls off steeply."""

MAX_SOFT_NODES = 1000
MAX_SOFT_ROWS = 800, 4000
SOFT_RARE_ROWS = 70
"""Past so many nodes or rows of a bag, a tree's thresholds are hard: soft ones are slow to score,
and many rows place a threshold well. The second limit on rows is for bags with so few rare ones."""

AMPLE_ROWS_PER_COLUMN = 30
"""With more in a bag, fewer columns count as weak: a tree can then sort them out by itself."""

MANY_WEAK_COLUMNS = 20
"""A few weak columns do no harm, so they are seldom dropped until there are more than this."""

SHRINKAGE_PER_WEIGHT = 0.012
LEAST_SHRINKAGE_CAP = 0.7
MOST_SHRINKAGE_CAP = 12.0
"""A tree is shrunk by so much for each unit of its weight, as a larger tree has more small leaves
to overfit. The cap rises with the fourth power of the candidates' loss, relative to chance."""

SMALL_NODE = 24
"""Rows. Each doubling from here earns a node two more random cuts, as its split matters more."""

SEVERAL_CLASSES = 10
LEAF_ROWS = 2.0
MANY_CLASSES = 30
CLASSES_PER_LEAF_ROW = 5
LEAF_SHARES = 28_000
"""Every node holds a share for each class. So past several classes a leaf takes so many rows, and
past many one more for each few of them, unless a tree with smaller leaves would hold only about so
many shares in those."""

# The blend and its parts. "Rare rows" are those outside the commonest class.

FEW_RARE_ROWS = 20
"""With fewer, held-out rows cannot show that another part is better than UBEAT, and in truth it
seldom is. The blend then fits no other."""

SLOW_BOOSTING_CLASSES = 50
MOST_BOOSTED_CLASSES = 100
"""Past the first, boosting would take most of a blend's time and memory, and is left out. Past the
second it would take minutes even on a small table, and the blend fits only UBEAT."""

HALF_LEAN_ROWS = 90
"""The rare rows at which the blend's prior is halfway from UBEAT alone to its usual shares."""

AMPLE_RARE_ROWS = 300
"""From here the bagged part gets little weight, and 40 trees serve it as well as 100."""

TEN_FOLDS_BELOW = 100
"""Rare rows. So few are missed when a fifth is held out, and ten folds of them cost little."""

MIN_DRAWN = 30_000
DRAWN_PER_RARE_ROW = 10
"""Boosted trees and the additive part learn from the greater of these many rows of a common class.
More would cost time in proportion, and the rare rows are what limits the model."""

MAX_SCORED = 100_000
"""Of one class, get held-out predictions. More change no weight."""

RARE_ROWS_PER_LEAF = 300
FEWEST_LEAVES = 12
MOST_LEAVES = 32
"""Of a boosted tree. Many rare rows can show deep interactions, which small trees learn slowly."""

MIN_ROWS_PER_TREE = 1000
"""A boosted tree draws rows by their residuals, but about this many even once those are small."""

ROWS_FOR_QUANTILES = 10_000
"""Are enough to place bins and knots."""

COLUMNS_PER_RARE_ROW = 3
"""With more, the additive part fits straight lines: the rows could not place a curve."""

SEARCH_CELLS = 12_000_000
LEAST_SEARCHED = 2_000
MOST_SEARCHED = 20_000
"""Rows times expressions in one search for attributes, within these bounds on the rows. That keeps
a search about as quick as the boosting."""

# Logical trees

LARGE_NODE = 1000
"""Weight. From here a test also pays for having been chosen among many, which stops growth on
noise. In a smaller node that charge would cut off real tests."""

# C4.5

MAX_SIDE_WEIGHT = 25.0
"""A cut must leave a tenth of a node's weight per class on each side, but never more than this, so
that a large node can still isolate a small group. The figure is J48's."""

# Risks

MAX_CALIBRATION_ROWS = 5_000
"""Of one class. The risk map has two or a few numbers, which more rows would not change."""

# Speed alone: these change no result

FEW_ROWS = 8
"""So few are encoded faster cell by cell than column by column."""

MIN_BULK_ROWS = 32
MIN_TREES_AT_ONCE = 32
"""Fewer rows go down the trees one by one: down all at once if those are hard and so many, and
otherwise by the plain traversal."""

MIN_BINNED_VOTES = 100_000
"""Rows times trees. With fewer, listing a forest's thresholds costs more than bytes save."""

BLOCK_ROWS = 1024
"""Rows scored together. A block's columns then stay in a core's cache."""

MANY_COLUMNS = 128
"""With more, it pays to find out which columns a forest reads, and to copy only those."""

NODES_AT_ONCE = 100_000
"""Rereading the rows for each so many nodes is cheaper than rereading all trees for each block."""

MAX_DENSE_NODES = 1000
"""The dense method takes every row through every node, which pays in small trees only."""

ROWS_PER_THREAD = 10 * BLOCK_ROWS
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
