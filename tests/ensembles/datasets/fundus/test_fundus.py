import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from sklearn.base import clone

from ensembles.datasets import find_sources
from ensembles.datasets.fundus import FundusFeatures
from ensembles.datasets.fundus.photographs import hrf_files


def eye(spots=0, cup=10, exposure=1.0, margin=0):
    """Draw a retina with a disc, its cup, three vessels and some dark spots."""
    rows, columns = np.indices((400, 400))
    shade = 1 + np.random.default_rng(0).normal(0, 0.005, rows.shape)
    from_disc = np.hypot(rows - 200, columns - 300)
    shade += 0.4 * (from_disc < 25) + 0.5 * (from_disc < cup)
    for height in (100, 150, 300):
        shade *= np.where(abs(rows - height - 10 * np.sin(columns / 30)) < 2, 0.75, 1)
    for i in range(spots):
        shade *= np.where(np.hypot(rows - 240, columns - 60 - 15 * i) < 2, 0.7, 1)
    shade *= np.hypot(rows - 200, columns - 200) < 198
    image = (shade[..., None] * [130, 90, 40] * exposure).round().clip(0, 255).astype(np.uint8)
    return np.pad(image, ((margin, margin), (margin, margin), (0, 0)))


@pytest.fixture(scope="module")
def features():
    images = [eye(), eye(spots=10), eye(cup=20), eye(exposure=0.7), eye(margin=60)]
    table = clone(FundusFeatures(n_jobs=2)).set_output(transform="pandas").fit_transform(images)
    return table.set_axis(["plain", "spots", "cupped", "dim", "framed"])


def test_features_respond_to_what_they_are_named_for(features):
    assert np.isfinite(features.to_numpy()).all()
    for image, name in [("spots", "dark_lesion_strength_3"), ("cupped", "cup_share")]:
        assert features.at[image, name] > 2 * features.at["plain", name]


def test_exposure_and_the_black_surround_do_not_matter(features):
    np.testing.assert_allclose(features.loc["framed"], features.loc["plain"])
    steady = features.filter(regex="pallor|cup|vessel_share")
    np.testing.assert_allclose(steady.loc["dim"], steady.loc["plain"], rtol=0.05)


def test_a_folder_per_class_gives_the_features_and_a_control(tmp_path):
    for label, exposure in [("ill", 0.5), ("well", 1.0)]:
        (tmp_path / "eyes" / label).mkdir(parents=True)
        Image.fromarray(eye(exposure=exposure)).save(tmp_path / "eyes" / label / "1.PNG")
    main, control = (source.load() for source in find_sources([tmp_path / "eyes"]))
    assert (main.name, main.X.shape, main.y.tolist()) == ("eyes", (2, 48), ["ill", "well"])
    assert control.name == "eyes-mean-colour"
    np.testing.assert_allclose(control.X, [[65, 45, 20], [130, 90, 40]], rtol=0.02)


def test_hrf_archives_are_understood(tmp_path):
    names = ["images/01_dr.JPG", "images/01_h.jpg", "healthy/01_h.jpg", "mask/01_h_mask.tif"]
    for name in [*names, "manual1/01_h.tif", "02_g.jpg"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert list(hrf_files(tmp_path).values()) == ["diabetic_retinopathy", "healthy", "glaucoma"]


@pytest.mark.parametrize("fault", ["not an image", "cut short", "black"])
def test_an_unreadable_image_is_named(tmp_path, fault):
    path = tmp_path / "07_g.jpg"
    Image.fromarray(eye(exposure=float(fault != "black"))).save(path)
    path.write_bytes(
        {"not an image": b"x", "cut short": path.read_bytes()[:2000]}.get(fault, path.read_bytes())
    )
    with pytest.raises(ValueError, match=r"07_g\.jpg cannot be read"):
        find_sources([tmp_path])[0].load()


def test_without_the_extra_photographs_are_found_and_reading_them_gives_a_hint(tmp_path):
    (tmp_path / "01_h.jpg").touch()
    code = f"""
import sys
sys.modules["skimage"] = sys.modules["PIL"] = None
from ensembles.datasets import find_sources
print(len(find_sources([{str(tmp_path)!r}])))
from ensembles.datasets.fundus import FundusFeatures
"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.stdout == "2\n"
    assert 'pip install ".[images]"' in run.stderr.splitlines()[-1]


def test_progress_in_a_log_is_a_few_plain_lines(capsys):
    FundusFeatures("colour", progress=True).transform([eye()] * 8)
    assert capsys.readouterr().err == "".join(f"Photographs: {n} of 8\n" for n in (2, 4, 6, 8))
