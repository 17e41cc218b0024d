"""How every command ends when something is wrong."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Callable

FAILED = 1
INTERRUPTED = 130  # what a shell reports for Ctrl-C
COLLECTION_THRESHOLD = 100_000  # new objects; with Python's own, imports take a fifth longer


def run_command(main: Callable[[], int | None]) -> int:
    """Run ``main`` and return its exit status; bad input and Ctrl-C give one line of message.

    Any other exception is a fault of ours, and keeps its traceback for the bug report.
    """
    gc.set_threshold(COLLECTION_THRESHOLD)
    atexit.register(gc.freeze)  # or Python ends by collecting all that the imports made
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return main() or 0
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:  # the reader, such as head, has seen enough
        # Without this, the flush at exit would fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except MemoryError:
        problem = "there is not enough memory for this data."
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except (ValueError, ImportError) as error:
        problem = str(error)
    print(f"error: {problem}", file=sys.stderr)
    return FAILED
