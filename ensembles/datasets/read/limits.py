"""The largest table that is read. Past these sizes it would not fit an ordinary machine."""

MAX_CELLS = 1_000_000_000
MAX_COLUMNS = 100_000
MAX_TEXT_BYTES = 16 * 2**30
MAX_WORKBOOK_BYTES = 4 * 2**30  # unpacked


def check_size(n_rows: int, n_columns: int) -> None:
    """Refuse a table by its shape, before its cells are converted."""
    if n_columns > MAX_COLUMNS or n_rows * n_columns > MAX_CELLS:
        raise ValueError(
            f"{n_rows:,} rows of {n_columns:,} columns pass the limit of {MAX_CELLS:,} cells "
            f"or {MAX_COLUMNS:,} columns."
        )


def check_bytes(size: int, limit: int) -> None:
    """Refuse a file by its size, before it is read."""
    if size > limit:
        raise ValueError(f"its {size:,} bytes of content pass the limit of {limit:,}.")
