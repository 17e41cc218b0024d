"""The models on Mutagenesis, Financial and ACE's examples: python -m reports.relational.make"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold

from ensembles import BEATClassifier, BlendClassifier, UBEATClassifier
from trees.logic import Examples, LogicalTreeClassifier, read_ace

HERE = Path(__file__).parent
MODELS = {
    "blend": BlendClassifier(),
    "beat": BEATClassifier(),
    "ubeat": UBEATClassifier(),
    "logical": LogicalTreeClassifier(),
    "beat-logical": BEATClassifier(LogicalTreeClassifier.for_ensemble()),
    "ubeat-logical": UBEATClassifier(LogicalTreeClassifier.for_ensemble()),
}
ACE_SETS = {
    "machines, models": "mach/examples/mach.kb",
    "machines, keys": "mach/keys/mach.kb",
    "Bongard, models": "bongard/examples/bongard.kb",
    "Bongard, keys": "bongard/keys/bongard.kb",
    "Mutagenesis-230": "muta/muta.kb",
}


def mutagenesis(folder: Path, drop: tuple[str, ...] = ()) -> tuple[Examples, np.ndarray]:
    """Return the 188 molecules. Atom and bond types are codes, not quantities."""
    tables = {
        name: pd.read_csv(
            folder / f"{name}.csv",
            skiprows=[1, 2],
            dtype=dict.fromkeys(["atype", "btype"], "category"),
        )
        for name in ("molecule", "atom", "bond")
    }
    tables["molecule"] = tables["molecule"].drop(columns=list(drop))
    examples = Examples.from_frames(
        tables,
        examples="molecule",
        target="mutagenic",
        keys={"molecule": "molecule_id", "atom": "atom_id"},
        links={
            "atom": {"molecule_id": "molecule"},
            "bond": {"atom1_id": "atom", "atom2_id": "atom"},
        },
    )
    return examples, (tables["molecule"]["mutagenic"] == "yes").to_numpy()


def financial(folder: Path, *, linked: bool = True) -> tuple[Examples, np.ndarray]:
    """Return the loans that have transactions.

    Standing orders are left out: they have no date, and include the repayments of the loan itself.
    """
    names = ("loan", "account", "district", "disp", "client", "card")
    tables = {name: pd.read_csv(folder / f"{name}.asc", sep=";", na_values="?") for name in names}
    trans = pd.read_csv(folder / "trans_partial.csv", sep=";")
    tables["trans"] = trans.drop(columns="account")  # the other party's account number
    loans = tables["loan"] = tables["loan"][tables["loan"]["account_id"].isin(trans["account_id"])]
    times = {"loan": "date", "account": "date", "trans": "date", "card": "issued"}
    for name, column in times.items():
        days = pd.to_datetime(tables[name][column].astype(str).str[:6], format="%y%m%d")
        tables[name] = tables[name].assign(**{column: days})
    bad = loans["status"].isin(["B", "D"]).to_numpy()
    if not linked:
        return Examples.from_frames({"loan": tables["loan"]}, examples="loan", target="status"), bad
    examples = Examples.from_frames(
        tables,
        examples="loan",
        target="status",
        keys={"account": "account_id", "district": "A1", "disp": "disp_id", "client": "client_id"},
        links={
            "loan": {"account_id": "account"},
            "trans": {"account_id": "account"},
            "account": {"district_id": "district"},
            "disp": {"account_id": "account", "client_id": "client"},
            "card": {"disp_id": "disp"},
        },
        times=times,
    )
    return examples, bad


def fold_scores(
    model: BaseEstimator, X: Examples, y: np.ndarray, n_folds: int, n_repeats: int
) -> pd.DataFrame:
    """Return a row for each fold."""
    folds = RepeatedStratifiedKFold(n_splits=n_folds, n_repeats=n_repeats, random_state=0)

    def score(i: int, train: np.ndarray, test: np.ndarray) -> tuple[float, ...]:
        fitted = clone(model).set_params(random_state=i).fit(X[train], y[train])
        accuracy = accuracy_score(y[test], fitted.predict(X[test]))
        auroc = roc_auc_score(y[test], fitted.predict_proba(X[test])[:, 1])
        return *divmod(i, n_folds), accuracy, auroc

    rows = Parallel(-1)(delayed(score)(i, *each) for i, each in enumerate(folds.split(y, y)))
    return pd.DataFrame(rows, columns=["repeat", "fold", "accuracy", "auroc"])


def ace_rows(folder: Path) -> list[str]:
    """Return the training accuracy on each of ACE's examples, under its own settings."""
    rows = []
    for name, file in ACE_SETS.items():
        X, y = read_ace(folder / file)
        model = LogicalTreeClassifier().fit(X, y)
        right, n_tests = int((model.predict(X) == y).sum()), len(model.tree_.inner)
        rows.append(f"| {name} | {right}/{len(y)} | {n_tests} |")
    return rows


def main() -> None:
    """Write scores.csv and README.md beside this script."""
    data = Path(os.environ["ROOTGUIDED_DATA"], "relational")
    molecules, loans = data / "mutagenesis", data / "financial"
    tasks = {
        "Mutagenesis-188": (*mutagenesis(molecules), 10, 3),
        "Mutagenesis-188 without ind1 and inda": (*mutagenesis(molecules, ("ind1", "inda")), 10, 3),
        "Financial": (*financial(loans), 2, 15),
        "Financial, loan table alone": (*financial(loans, linked=False), 2, 15),
    }
    found = {
        (name, model): fold_scores(MODELS[model], *task)
        for name, task in tasks.items()
        for model in MODELS
    }
    rows = [
        f"| {name} | {model} | {each['accuracy'].mean():.3f} ± {each['accuracy'].std():.3f} "
        f"| {each['auroc'].mean():.3f} ± {each['auroc'].std():.3f} |"
        for (name, model), each in found.items()
    ]
    scores = pd.concat(found, names=["dataset", "model", None]).droplevel(-1)
    scores.round(6).to_csv(HERE / "scores.csv")
    text = REPORT.format(scores="\n".join(rows), ace="\n".join(ace_rows(data / "ace")))
    (HERE / "README.md").write_text(text, encoding="utf-8")


REPORT = """\
# Relational data

Made by `ROOTGUIDED_DATA=FOLDER python -m reports.relational.make`, which reads `FOLDER/relational`.
[scores.csv](scores.csv) has every fold.

The models get the tables, their keys and their dates, and no hand-built feature. All use their
defaults, the same for both sets. **Those defaults were developed on these two sets**, so the
figures are not an independent test: six settings of the logical members were compared on these
folds, and six choices of the aggregates to start from on others; each time the first was kept.
Mutagenesis is scored by stratified 3x10-fold cross-validation, and Financial by 15x2, with another
seed for the model in each fold. Each cell is the mean ± the standard deviation over folds.

| data | model | accuracy | AUROC |
| --- | --- | --- | --- |
{scores}

- `blend`, `beat` and `ubeat` work on aggregates. `logical` is one pruned tree, and the last two are
  ensembles of 100 of those. UBEAT, and on Financial the blend, make the class-balanced decision,
  which gives up accuracy on imbalanced data.
- Mutagenesis (Debnath and colleagues; Srinivasan and colleagues) has 188 molecules with their atoms
  and bonds. `ind1` and `inda` are indicators that chemists made for this task, so it is also scored
  without them. `logp` and `lumo` stay in both. One molecule is 0.005 of accuracy.
- Financial (Berka and Sochorova, PKDD'99) has the 354 loans for which our copy holds transactions;
  status B or D is a bad loan. Accounts, transactions and cards later than the loan are invisible.
  Standing orders are left out, since they are undated and include the loan's own repayments. The
  copy is partial, so the figures cannot be compared with published ones.

## ACE's examples

One tree on each knowledge base (KU Leuven), with its own settings file. TILDE 2.2's recorded trees
score 15/15, 392/392 and 180/230.

| data | training accuracy | tests in the tree |
| --- | --- | --- |
{ace}
"""

if __name__ == "__main__":
    main()
