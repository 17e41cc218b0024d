"""Tables of any size and in any script compile, and stay on the page."""

import shutil
import subprocess

import pandas as pd
import pytest

from ensembles.eval.report.latex import to_latex

NAMES = ["β-blocker Ω", "âge ř", "年齢", "[x]*", "WM" * 40, "a_long/" * 12, "some words " * 30, ""]


def test_letters_and_intervals_are_kept():
    text = to_latex(pd.DataFrame({"βΩé年": ["0.5 (0.4 to 0.6)"]}))
    assert r"$\beta$$\Omega$\'{e}{[}U+5E74{]}" in text.replace(r"\allowbreak{}", "")
    assert "0.5 (0.4~to~0.6)" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("size", ["10pt", "12pt"])
def test_a_wide_and_long_table_fits_an_article(tmp_path, size):
    frame = pd.DataFrame(dict.fromkeys(["by", "subgroup", "model"], NAMES * 4))
    frame = frame.assign(**{f"figure {i}": "−99.95% (−99.91 to +100.00)" for i in range(5)}, n=1.5)
    start = rf"\documentclass[{size}]{{article}}\usepackage{{booktabs}}\begin{{document}}"
    (tmp_path / "all.tex").write_text(start + to_latex(frame) + r"\end{document}", "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "all.tex"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert b"Overfull" not in (tmp_path / "all.log").read_bytes()
