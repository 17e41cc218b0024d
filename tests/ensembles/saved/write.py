"""Write the sample files of the current format: ``python -m tests.ensembles.saved.write``."""

import pandas as pd

from ensembles import (
    BEATClassifier,
    BlendClassifier,
    BoostedClassifier,
    UBEATClassifier,
    save,
    saving,
)
from tests.ensembles.test_saving import SAVED, WRITTEN, X, Y, payments, small_log
from trees import GARGDTClassifier, LogicalTreeClassifier

if __name__ == "__main__":
    models = {
        "ubeat": (UBEATClassifier(n_estimators=5, random_state=0), X, Y),
        "ga-rgdt": (GARGDTClassifier(n_generations=3, random_state=0), X, Y),
        "beat-logical": (BEATClassifier(LogicalTreeClassifier(), 3, random_state=0), X, Y),
        "formats": (UBEATClassifier(n_estimators=5, random_state=0), WRITTEN, Y),
        "blend": (BlendClassifier(random_state=0), *payments(70)),
        "attributes": (
            BoostedClassifier(max_rounds=12, learning_rate=0.3, random_state=0),
            *payments(),
        ),
        "log": (BlendClassifier(parts=["boosted", "additive"], random_state=0), *small_log()),
        "log-logical": (BEATClassifier(LogicalTreeClassifier(), 3, random_state=0), *small_log()),
    }
    prefix, risks = f"v{saving.FORMAT_VERSION}", {}
    for name, (model, table, labels) in models.items():
        save(model.fit(table, labels), SAVED / f"{prefix}-{name}.zip")
        shown = table[-60:] if name.startswith("log") else table[:60]  # late rows have a history
        risks[name] = model.predict_proba(shown)[:, 1]
    pd.DataFrame(risks).to_csv(SAVED / f"{prefix}-risks.csv", index=False)
