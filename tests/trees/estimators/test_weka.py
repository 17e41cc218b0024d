"""C4.5 against Weka's J48, as a black box, on the same split of each file."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import keel
from trees import C45Classifier

JAR = Path("/usr/share/java/weka.jar")
EXAMPLES = Path("/usr/share/doc/weka/examples")
UCI = """autos breast-cancer contact-lenses diabetes hepatitis ionosphere labor lymph primary-tumor
    soybean vehicle vote vowel weather zoo""".split()  # noqa: SIM905

pytestmark = [
    pytest.mark.skipif(not (JAR.exists() and shutil.which("java")), reason="needs Debian's weka"),
    pytest.mark.parametrize("prune", [False, True]),
]


def agreement(path, prune, folder):
    header, body = re.split(r"(?im)^@data\s*$", path.read_text("utf-8"))
    lines = [line for line in body.splitlines() if line.strip() and not line.startswith("%")]
    lines = np.random.default_rng(0).permutation(lines)
    train, test = folder / "train.arff", folder / "test.arff"
    for file, part in zip((train, test), np.split(lines, [2 * len(lines) // 3]), strict=True):
        file.write_text("\n".join([header, "@data", *part]), "utf-8")
    command = ["java", "-cp", JAR, "weka.classifiers.trees.J48", "-t", train, "-T", test, "-p", "0"]
    output = subprocess.check_output(command + ["-U"] * (not prune), text=True)
    theirs = [int(n) - 1 for n in re.findall(r"(?m)^\s*\d+\s+\d+:.*?\s(\d+):", output)]
    X, y = keel.read(train)
    ours = C45Classifier(prune=prune).fit(X, y).predict(keel.read(test)[0])
    return np.mean(ours == y.cat.categories[theirs])


@pytest.mark.parametrize("name", [*(f"uci/{name}" for name in UCI), "applied/sick"])
def test_reference_sets(name, prune, reference_data, tmp_path):
    assert agreement(reference_data / f"{name}.arff", prune, tmp_path) == 1


@pytest.mark.parametrize("name", ["credit-g", "iris", "segment-challenge", "unbalanced"])
def test_wekas_examples(name, prune, tmp_path):
    if not EXAMPLES.exists():
        pytest.skip("this system leaves out the packages' documentation")
    assert agreement(EXAMPLES / f"{name}.arff", prune, tmp_path) == 1


def test_glass_differs_only_by_j48s_absolute_tolerance(prune, tmp_path):
    """J48 cannot cut between refractive indices 1e-5 apart. In a larger unit it agrees with us."""
    if not EXAMPLES.exists():
        pytest.skip("this system leaves out the packages' documentation")
    text = (EXAMPLES / "glass.arff").read_text("utf-8")
    rescaled = tmp_path / "glass.arff"
    rescaled.write_text(re.sub(r"(?m)^1\.\d+", lambda ri: f"{float(ri[0]) * 1e5:.0f}", text))
    assert agreement(EXAMPLES / "glass.arff", prune, tmp_path) > 0.97
    assert agreement(rescaled, prune, tmp_path) == 1
