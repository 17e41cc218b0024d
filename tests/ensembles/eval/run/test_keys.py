import subprocess
import sys

import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import ensembles
from ensembles.eval.run import keys
from tests.ensembles.eval.samples import ROOT


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.fixture
def user_folder(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    for name in [name for name in sys.modules if name.startswith("own_")]:
        del sys.modules[name]


@pytest.fixture
def our_root(tmp_path, monkeypatch):
    """A stand-in for the project's source, with no fingerprint remembered."""
    for place in keys._SCORING:
        write(tmp_path / (place if place.endswith(".py") else f"{place}/__init__.py"))
    monkeypatch.setattr(keys, "_ROOT", tmp_path)
    for name in ("_our_models", "_scoring_code"):
        monkeypatch.setattr(keys, name, getattr(keys, name).__wrapped__)
    return tmp_path


@pytest.mark.parametrize(
    ("module", "source", "part"),
    [
        ("own_model", "def make():\n    from own_part import SIZE", "own_part"),
        ("own_model", "import own_space.deep.part", "own_space/deep/part"),
        ("own_model", "from own_space import absent, part", "own_space/part"),
        ("own_space.model", "from . import part", "own_space/part"),
        ("own_space.deep.model", "from ..part import *", "own_space/part"),
        (
            "own_model",
            "try: from . import own_part\nexcept: import own_part",
            "own_part",
        ),
        (
            "own_model",
            "try: from .own_part import *\nexcept: import own_part",
            "own_part",
        ),
    ],
)
def test_a_key_follows_a_users_module_and_what_it_imports(module, source, part, user_folder):
    files = [user_folder / f"{name}.py" for name in (module.replace(".", "/"), part)]
    write(files[0], f"{source}\n")
    write(files[1], "SIZE = 1\n")
    found = [keys.model_key(GaussianNB(), module) for _ in range(2)]
    for file in files:
        file.write_text(file.read_text() + "SIZE = 2\n")
        found.append(keys.model_key(GaussianNB(), module))
    assert found[0] == found[1]
    assert len(set(found)) == 3


def test_a_key_follows_a_script_and_is_the_same_in_every_process(tmp_path):
    script = f"""
import sys
sys.path.append({str(ROOT)!r})
from sklearn.naive_bayes import GaussianNB
from ensembles.eval.run import keys
import own_part
class Model(GaussianNB): pass
print(keys.model_key(Model()))
open(own_part.__file__, "a").write("SIZE = 2")
print(keys.model_key(Model()))
"""
    write(tmp_path / "script.py", script)
    found = []
    for _ in range(2):
        write(tmp_path / "own_part.py")
        found.append(subprocess.check_output([sys.executable, tmp_path / "script.py"]).split())
    assert found[0] == found[1]
    assert len(set(found[0])) == 2


@pytest.mark.parametrize(
    ("file", "changes_ours", "changes_others"),
    [
        ("ensembles/new/deeper/part.py", True, False),
        ("trees/new/deeper/part.py", True, False),
        ("trees/data/deeper/part.py", True, True),
        ("ensembles/eval/metrics/deeper/part.py", True, True),
        ("ensembles/eval/run/part.py", True, True),
        ("ensembles/eval/peers.py", True, True),
        ("ensembles/eval/report/part.py", False, False),
        ("ensembles/shell/part.py", False, False),
    ],
)
def test_a_key_follows_our_code_into_any_subpackage(file, changes_ours, changes_others, our_root):
    models = [ensembles.EATClassifier(), LinearDiscriminantAnalysis()]
    before = [keys.model_key(model) for model in models]
    write(our_root / file, "SIZE = 2\n")
    changed = [keys.model_key(model) != key for model, key in zip(models, before, strict=True)]
    assert changed == [changes_ours, changes_others]


@pytest.mark.parametrize("file", ["ensembles/eval/peers.py", "trees/data/__init__.py"])
def test_missing_source_of_ours_is_an_error(file, our_root):
    (our_root / file).unlink()
    with pytest.raises(ImportError, match="install the project again"):
        keys.model_key(GaussianNB())


def test_code_that_cannot_be_seen_is_never_reused():
    model = make_pipeline(FunctionTransformer(lambda X: X), GaussianNB())
    assert keys.model_key(model) != keys.model_key(model)
