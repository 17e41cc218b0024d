"""How many rows a figure must rest on, so that a report gives no single row away."""

MIN_CELL = 5  # a smaller count of rows with some value is not shown
MIN_ROWS = 10  # for a quartile, or for a level, a subgroup or a site to be named
MOST_LEVELS = 100  # a column with more holds names or codes, and none of them is shown
