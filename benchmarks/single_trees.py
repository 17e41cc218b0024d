"""C4.5 beside scikit-learn, and the search beside Weka's: python -m benchmarks.single_trees"""

import os
import subprocess
from pathlib import Path

from sklearn.tree import DecisionTreeClassifier

import keel
from benchmarks.timing import header, rare_events, row, seconds
from trees import C45Classifier, GARGDTClassifier

WEKA = ["java", "-cp", "/usr/share/java/weka.jar"]


def growth() -> None:
    """Time one tree, pruning included, on balanced rows of 30 numbers."""
    header("rows", "C4.5, ms", "scikit-learn's entropy tree, ms", "ratio")
    for n_rows in 1_000, 100_000:
        X, y, *_ = rare_events(n_rows, 0.5)
        C45Classifier().fit(X[:100], y[:100])
        ours = seconds(C45Classifier().fit, X, y)
        theirs = seconds(DecisionTreeClassifier(criterion="entropy").fit, X, y)
        row(f"{n_rows:,}", 1e3 * ours, 1e3 * theirs, theirs / ours)


def search(file: Path) -> None:
    """Time 10 individuals for 50 generations, each a pruned C4.5 under one 5-fold validation."""
    model = GARGDTClassifier(
        root_guided=False, fitness="accuracy", n_folds=5, min_leaf_weight=2, random_state=0
    )
    X, y = keel.read(file)
    model.fit(X[:50], y[:50])
    ours = seconds(model.fit, X, y)
    wrapper = [
        *("weka.attributeSelection.WrapperSubsetEval", "-i", str(file), "-F", "5", "-T", "1000"),
        *("-s", "weka.attributeSelection.GeneticSearch -Z 10 -G 50 -C 0.6 -M 0.033"),
        *("-B", "weka.classifiers.trees.J48"),
    ]
    start_up = seconds(subprocess.check_output, [*WEKA, "weka.core.Instances", str(file)])
    theirs = seconds(subprocess.check_output, [*WEKA, *wrapper]) - start_up
    row(file.stem, ours, theirs, theirs / ours)


if __name__ == "__main__":
    growth()
    header("search on", "ours, s", "Weka less its start-up, s", "ratio")
    for name in "vehicle", "ionosphere", "soybean":
        search(Path(os.environ["ROOTGUIDED_DATA"], "uci", f"{name}.arff"))
