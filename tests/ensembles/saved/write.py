"""Write the sample files of the current format: ``python -m tests.ensembles.saved.write``."""

import pandas as pd

from ensembles import BEATClassifier, UBEATClassifier, save, saving
from tests.ensembles.test_saving import SAVED, WRITTEN, X, Y
from trees import GARGDTClassifier, LogicalTreeClassifier

if __name__ == "__main__":
    models = {
        "ubeat": (UBEATClassifier(n_estimators=5, random_state=0), X),
        "ga-rgdt": (GARGDTClassifier(n_generations=3, random_state=0), X),
        "beat-logical": (BEATClassifier(LogicalTreeClassifier(), 3, random_state=0), X),
        "formats": (UBEATClassifier(n_estimators=5, random_state=0), WRITTEN),
    }
    prefix, risks = f"v{saving.FORMAT_VERSION}", {}
    for name, (model, table) in models.items():
        save(model.fit(table, Y), SAVED / f"{prefix}-{name}.zip")
        risks[name] = model.predict_proba(table[:60])[:, 1]
    pd.DataFrame(risks).to_csv(SAVED / f"{prefix}-risks.csv", index=False)
