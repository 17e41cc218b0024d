"""Timings. Without this file, the package of this name that pyarrow 17 installs would hide them."""
