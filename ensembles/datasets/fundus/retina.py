"""What an eye doctor looks for in a fundus photograph, as numbers.

All is measured on the green channel, where blood contrasts best, relative to the local background,
so that exposure and uneven lighting cancel. Lengths are pixels of a field of view WIDTH across.
"""

import os

import numpy as np
from PIL import Image
from scipy import ndimage, stats
from skimage import feature, filters, measure, morphology, util

WIDTH = 800  # a microaneurysm is then 2 to 7 pixels across, and the optic disc about 100
_DISC_RADIUS = 50
_SCALES = (1, 2, 4, 8)
_VESSEL_SCALES = (1, 2, 4)
_LESION_SCALES = (1.5, 3, 6)
_DISTANCES = (1, 3, 9)
_CO_OCCURRENCE = ("contrast", "homogeneity", "correlation")
_RINGS = (0, 0.4, 0.7, 1, 1.5, 2, 3)  # in disc radii: cup, rim, margin, atrophy, nerve fibres
_VISIBLE = 0.02  # scaled curvature of a line some 5% darker than its background

COLOURS = ("mean_red", "mean_green", "mean_blue")
FEATURES = (
    *(f"detail_{each}_{s}" for s in _SCALES for each in ("spread", "skew", "tails")),
    *(f"texture_{each}_{d}" for each in _CO_OCCURRENCE for d in _DISTANCES),
    *(f"vessel_share_{s}" for s in _VESSEL_SCALES),
    *("vessel_length", "vessel_calibre", "vessel_fragments"),
    *(
        f"{shade}_lesion_{each}_{s}"
        for s in _LESION_SCALES
        for shade in ("dark", "bright")
        for each in ("count", "strength")
    ),
    *(f"disc_pallor_{ring}" for ring in _RINGS[1:-1]),
    *("cup_share", "disc_vessel_share", "atrophy_spread", "nerve_fibre_texture"),
)


def open_picture(image: str | os.PathLike[str] | np.ndarray) -> Image.Image:
    """Return a file, or an RGB array of bytes or of floats from 0 to 1, as a picture."""
    if isinstance(image, str | os.PathLike):
        return Image.open(image)
    if np.ndim(image) != 3 or np.shape(image)[2] != 3:
        raise ValueError(f"expected a path or an RGB array, not the shape {np.shape(image)}")
    return Image.fromarray(util.img_as_ubyte(image))


def field_of_view(picture: Image.Image) -> tuple[np.ndarray, np.ndarray]:
    """Return the lit part of a picture at the standard size, and a mask that omits its rim."""
    if max(picture.size) > 4 * min(picture.size):
        raise ValueError("it is a narrow strip")
    picture.draft("RGB", (WIDTH, 1))  # JPEG decodes much faster at a fraction of its size
    picture = picture.convert("RGB")
    lit_part = picture.crop(Image.fromarray(_lit(np.asarray(picture))).getbbox())
    height = min(round(WIDTH * lit_part.height / lit_part.width), 2 * WIDTH)
    colours = np.asarray(lit_part.resize((WIDTH, max(height, 1)), Image.Resampling.LANCZOS))
    field = ndimage.minimum_filter(_lit(colours), size=21, mode="constant")
    if field.sum() < (WIDTH / 2) ** 2:
        raise ValueError("it shows no round field of view")
    return colours.astype(np.float32), field


def mean_colour(colours: np.ndarray, field: np.ndarray) -> list[float]:
    """Return the values of COLOURS."""
    return colours[field].mean(axis=0, dtype=np.float64).tolist()


def describe(colours: np.ndarray, field: np.ndarray) -> list[float]:
    """Return the values of FEATURES."""
    green = colours[..., 1] + 1
    flat = np.where(field, green / _background(green, field, WIDTH / 30) - 1, 0)
    radii = _distance_from_disc(green, field) / _DISC_RADIUS
    retina = field & (radii > 1.5)  # the disc would pass for a large exudate
    lines = [_line_strength(flat, scale) > _VISIBLE for scale in _VESSEL_SCALES]
    vessels, vessel_features = _vessels(lines, field)
    between = ~ndimage.maximum_filter(vessels, size=5)
    return [
        *_detail(flat, retina),
        *_co_occurrence(flat, retina),
        *vessel_features,
        *_lesions(flat, retina & between),
        *_disc(green, flat, np.where(field, radii, np.inf), vessels),
    ]


def _lit(colours: np.ndarray) -> np.ndarray:
    brightness = colours.max(axis=2)
    regions = measure.label(brightness > max(10, 0.15 * np.percentile(brightness, 90)))
    if not regions.any():
        raise ValueError("it is black")
    return ndimage.binary_fill_holes(regions == np.bincount(regions[regions > 0]).argmax())


def _blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return filters.gaussian(image, sigma, truncate=3)


def _background(image: np.ndarray, field: np.ndarray, sigma: float) -> np.ndarray:
    """Return the local mean of the field alone, which the black surround does not darken."""
    return (_blur(image * field, sigma) + 1e-6) / (_blur(field.astype(np.float32), sigma) + 1e-6)


def _distance_from_disc(green: np.ndarray, field: np.ndarray) -> np.ndarray:
    """The disc is the spot of its size that most outshines its surroundings."""
    glow = _background(green, field, _DISC_RADIUS / 2) - _background(green, field, _DISC_RADIUS)
    inner = ndimage.minimum_filter(field, size=_DISC_RADIUS // 2, mode="constant")
    row, column = np.unravel_index(np.where(inner, glow, -np.inf).argmax(), glow.shape)
    rows, columns = np.indices(glow.shape)
    return np.hypot(rows - row, columns - column)


def _curvatures(flat: np.ndarray, scale: float) -> np.ndarray:
    """Return the greater and the lesser curvature: a dark line has one high, a dark spot both."""
    hessian = feature.hessian_matrix(flat, scale, mode="nearest", use_gaussian_derivatives=False)
    return feature.hessian_matrix_eigvals(hessian) * scale**2


def _line_strength(flat: np.ndarray, scale: float) -> np.ndarray:
    across, along = _curvatures(flat, scale)
    return across - np.abs(along)


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if values.size else np.nan


def _detail(flat: np.ndarray, retina: np.ndarray) -> list[float]:
    """Haemorrhages skew a band of detail to the dark side, and exudates to the bright."""
    values = []
    for scale in _SCALES:
        band = filters.difference_of_gaussians(flat, scale, 2 * scale)[retina].astype(np.float64)
        spread = band.std() + 1e-9
        typical = stats.median_abs_deviation(band)
        values += [typical, np.mean(((band - band.mean()) / spread) ** 3), typical / spread]
    return values


def _co_occurrence(flat: np.ndarray, retina: np.ndarray) -> list[float]:
    levels = np.where(retina, 1 + np.clip((flat + 0.25) * 64, 0, 31), 0).astype(np.uint8)
    angles = np.arange(4) * np.pi / 4
    # Level 0 is all that lies outside; pairs that touch it are cut away.
    pairs = feature.graycomatrix(levels, _DISTANCES, angles, levels=33, symmetric=True)[1:, 1:]
    return [v for each in _CO_OCCURRENCE for v in feature.graycoprops(pairs, each).mean(axis=1)]


def _vessels(lines: list[np.ndarray], field: np.ndarray) -> tuple[np.ndarray, list[float]]:
    """Vessels narrow in glaucoma; in retinopathy they swell, and fine ones appear and vanish."""
    pieces = measure.label(np.any(lines, axis=0) & field)
    vessels = (np.bincount(pieces.ravel()) >= 100)[pieces] & (pieces > 0)
    length = morphology.skeletonize(vessels).sum()
    shares = [_mean((line & vessels)[field]) for line in lines]
    area = field.sum()
    return vessels, [*shares, length / area, vessels.sum() / max(length, 1), pieces.max() / area]


def _lesions(flat: np.ndarray, between_vessels: np.ndarray) -> list[float]:
    """Dark spots are microaneurysms and haemorrhages; bright ones are exudates and laser scars."""
    values = []
    for scale in _LESION_SCALES:
        greater, lesser = _curvatures(flat, scale)
        for spots in (lesser, -greater):
            peaks = spots[between_vessels & (spots == ndimage.maximum_filter(spots, size=5))]
            count = (peaks > _VISIBLE).sum() / max(between_vessels.sum(), 1)
            values += [count, _mean(np.sort(peaks)[-20:])]
    return values


def _disc(
    green: np.ndarray, flat: np.ndarray, radii: np.ndarray, vessels: np.ndarray
) -> list[float]:
    """Glaucoma widens the pale cup, wastes the tissue around it and thins the nerve fibres."""
    ring = np.digitize(radii, _RINGS[1:])
    tissue = [(ring == k) & ~vessels for k in range(len(_RINGS) - 1)]
    *inner, outer = (_mean(green[each]) for each in tissue)
    disc = green[(radii < 1) & ~vessels]
    palest = _mean(np.sort(disc)[-100:])
    fibres = np.abs(filters.difference_of_gaussians(flat, 1, 2))[tissue[-1] | tissue[-2]]
    return [
        *(each / outer for each in inner),
        _mean(disc > outer + 0.6 * (palest - outer)),
        _mean(vessels[radii < 1.5]),
        _mean(np.abs(green[tissue[3]] / inner[3] - 1)),
        _mean(fibres),
    ]
