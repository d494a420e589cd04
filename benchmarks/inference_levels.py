"""False positives and power of `permutation_test` at the 5% level."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from riemcca import RiemannianCCA, permutation_test

SPREAD = 0.3  # Of a log coordinate.


def tensors(coordinates):
    """``(n, 6 * voxels)`` log coordinates, in units of SPREAD, as tensors around an anisotropic mean."""
    logs = np.zeros((len(coordinates), coordinates.shape[1] // 6, 3, 3))
    logs[..., *np.tril_indices(3)] = SPREAD * coordinates.reshape(len(logs), -1, 6)
    logs = (logs + logs.mT) / np.where(np.eye(3), 2, 2**0.5)
    values, axes = np.linalg.eigh(logs)
    halves = np.sqrt([3, 1, 0.8])[:, None] * axes * np.exp(values / 2)[..., None, :]
    return halves @ halves.mT


def direction(rng, size):
    vector = rng.normal(size=size)
    return vector / np.linalg.norm(vector)


def linked(rng, draw, dim, *strengths):
    """Two views' coordinates: noise from ``draw(columns)``, and a shared variable for each strength."""
    link = sum(strength * draw(1) * direction(rng, dim) for strength in strengths)
    return [draw(dim) + link for _ in "XY"]


def independent(rng, n):
    return lambda columns: rng.normal(size=(n, columns))


def narrow(rng, effect):
    return linked(rng, independent(rng, 60), 6, 1.3 * effect), {}


def narrow_second(rng, effect):
    return linked(rng, independent(rng, 60), 6, 3, 1.4 * effect), {}


def wide(rng, effect):
    return linked(rng, independent(rng, 40), 120, 2 * effect), {}


def wide_second(rng, effect):
    return linked(rng, independent(rng, 40), 120, 8, 2.1 * effect), {}


def correlated_noise_second(rng, effect):
    """Each view has a strong source of its own that overlaps the link, as a scanner's gain would."""
    draw, link, weak = independent(rng, 300), direction(rng, 6), direction(rng, 6)
    shared = 2 * draw(1) * link + effect * draw(1) * weak
    return [shared + draw(6) + 1.5 * draw(1) * (link + direction(rng, 6)) for _ in "XY"], {}


def driven(rng, views, confounds):
    numbers = pd.get_dummies(confounds).to_numpy(float)
    return [view + numbers @ rng.normal(0, 0.5, (numbers.shape[1], view.shape[1])) for view in views]


def confounded(rng, effect):
    confounds = pd.DataFrame({"age": rng.normal(size=60), "site": rng.choice(list("abc"), 60)})
    return driven(rng, narrow(rng, effect)[0], confounds), {"confounds": confounds}


def many_confounds(rng, effect):
    confounds = pd.DataFrame(rng.normal(size=(60, 20)) / 2)
    return driven(rng, narrow(rng, 1.3 * effect)[0], confounds), {"confounds": confounds}


def outliers(rng, effect):
    """Two tables and 6 confounds, all of them cubes of exponential variables."""
    confounds, shared = pd.DataFrame(rng.exponential(size=(60, 6)) ** 3), rng.normal(size=(60, 1))
    views = [rng.exponential(size=(60, 3)) ** 3 + 15 * effect * shared for _ in "XY"]
    return driven(rng, views, confounds), {"confounds": confounds}


def twins(rng, effect, dim=6):
    """30 pairs, who share 80% of their variance and their age, and 20 singletons."""
    family = np.concatenate([np.arange(30).repeat(2), np.arange(30, 50)])

    def draw(columns):
        return 0.8**0.5 * rng.normal(size=(50, columns))[family] + 0.2**0.5 * rng.normal(size=(80, columns))

    confounds = pd.DataFrame({"age": rng.normal(size=50)[family], "sex": rng.choice(list("fm"), 80)})
    return driven(rng, linked(rng, draw, dim, 1.3 * effect), confounds), {
        "confounds": confounds,
        "groups": family,
    }


def wide_twins(rng, effect):
    return twins(rng, 1.7 * effect, 120)


def sites(rng, effect):
    site = np.arange(60) // 20
    views = linked(rng, independent(rng, 60), 6, 1.5 * effect)
    views = [view * np.array([0.5, 0.7, 1.5])[site, None] for view in views]
    confounds = pd.DataFrame({"site": site.astype(str)})
    return driven(rng, views, confounds), {"confounds": confounds, "blocks": site}


def autocorrelated(rng, n):
    """Stationary, of unit variance, and correlated 0.95 from one step to the next."""
    return lambda columns: lfilter([0.0975**0.5], [1, -0.95], rng.normal(size=(200 + n, columns)), axis=0)[
        200:
    ]


def series(rng, effect):
    return linked(rng, autocorrelated(rng, 800), 6, 1.3 * effect), {"max_shift": 39}


def recordings(rng, effect):
    takes = [linked(rng, autocorrelated(rng, 270), 6, 1.3 * effect) for _ in range(4)]
    views = tuple(np.concatenate(view) for view in zip(*takes, strict=True))
    return views, {"max_shift": 39, "groups": np.arange(4).repeat(270)}


def confounded_series(rng, effect):
    views, options = series(rng, effect)
    confounds = pd.DataFrame(autocorrelated(rng, 800)(3))
    return driven(rng, views, confounds), options | {"confounds": confounds}


ACTIVE = 5


def voxels(rng, effect):
    """60 voxels, of which the first few swell with the first of 4 test scores."""
    draw = independent(rng, 80)
    shared, X, Y = draw(1), draw(360), draw(4)
    X[:, : 6 * ACTIVE] += 0.5 * effect * shared * np.tile([1, 0, 1, 0, 0, 1], ACTIVE)
    Y[:, :1] += 2 * shared
    confounds = pd.DataFrame({"age": rng.normal(size=80)})
    return driven(rng, [X, Y], confounds / 2), {"confounds": confounds}


@dataclass(frozen=True)
class Row:
    name: str
    data: Callable
    pair: int = 1
    parameters: dict = field(default_factory=dict)
    options: dict = field(default_factory=dict)
    without: str = ""  # The argument whose neglect is also measured.
    n_sets: int = 1000
    null_effect: float = 0

    def verdicts(self, seed, effect, without=""):
        """Whether the test made a false claim, and the share of the true claims that it made."""
        views, options = self.data(np.random.default_rng([seed, bool(effect)]), effect)
        X, Y = (view if view.shape[1] % 6 else tensors(view) for view in views)
        options = {"n_permutations": 39} | options | self.options | ({without: None} if without else {})
        model = RiemannianCCA(self.pair, n_jobs=1, **self.parameters)
        test = permutation_test(model, X, Y, random_state=seed, **options)
        if test.loadings is None:
            return (test.p_values[-1] <= 0.05,) * 2
        found = (test.loadings.x.p_values[0] <= 0.05).reshape(X.shape[1], -1).any(axis=1)
        return found[ACTIVE if effect else 0 :].any(), found[:ACTIVE].mean()

    def rate(self, n_sets, effect, without=""):
        return np.mean([self.verdicts(seed, effect, without) for seed in range(n_sets)], axis=0)

    def false_positives(self, n_sets, without=""):
        return self.rate(n_sets, self.null_effect, without)[0]

    def power(self, n_sets):
        return self.rate(n_sets, 1)[1]


FIRST = Row("first pair", narrow)
SECOND = Row("second pair, when the first is real", narrow_second, 2)
WIDE = Row("wide, with shrinkage", wide)
NOISY = Row("second pair of PLS, with correlated noise", correlated_noise_second, 2, {"shrinkage": 1})
TWINS = Row("twins and singletons, with confounds", twins, without="groups")
MAP = Row("map of voxels, with no link", voxels, options={"loadings": True})
LINEAR = [
    FIRST,
    SECOND,
    WIDE,
    Row("wide, second pair", wide_second, 2),
    NOISY,
    Row("age and site drive both views", confounded, without="confounds"),
    Row("20 confounds of 60 samples", many_confounds, without="confounds"),
    Row("outliers in both views and the confounds", outliers, without="confounds"),
    TWINS,
    Row("wide twins and singletons, with confounds", wide_twins, without="groups"),
    Row("sites of unequal variance", sites, without="blocks"),
    Row("autocorrelated series", series, without="max_shift"),
    Row("four autocorrelated recordings", recordings),
    Row("autocorrelated series, with confounds", confounded_series, without="max_shift"),
    MAP,
    replace(MAP, name="map of voxels, outside a real link", null_effect=1),
]


def variant(row, n_sets, fast=False, **parameters):
    """The row with another model. Refits are slow, so they get the fewest permutations that can reject."""
    label = ", ".join([f"{name}={value}" for name, value in parameters.items()] + ["fast"] * fast)
    options = {"fast": True} if fast else {"n_permutations": 19}
    return Row(f"{label}: {row.name}", row.data, row.pair, parameters, options, n_sets=n_sets)


ROWS = [
    *LINEAR,
    variant(FIRST, 100, method="alm"),
    variant(SECOND, 60, method="alm"),
    variant(TWINS, 60, method="alm"),
    variant(FIRST, 40, method="icca"),
    variant(SECOND, 20, method="icca"),
    variant(TWINS, 30, method="icca"),
    variant(FIRST, 20, method="icca_alternating"),
    variant(FIRST, 100, sparsity=0.5),
    variant(SECOND, 100, sparsity=0.5),
    variant(FIRST, 1000, fast=True, method="alm"),
    variant(FIRST, 300, fast=True, method="icca"),
    variant(SECOND, 300, fast=True, method="icca"),
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the rows whose names hold all of these")
    parser.add_argument("--sets", type=int, help="null data sets for every row")
    arguments = parser.parse_args()
    print("| Case | Null sets | False positives | Power | False positives without |\n|---|---|---|---|---|")
    for row in ROWS:
        if all(word in row.name for word in arguments.words):
            n_sets = arguments.sets or row.n_sets
            figures = f"{row.false_positives(n_sets):.1%} | {row.power(max(10, n_sets // 5)):.0%}"
            neglect = row.without and f"`{row.without}`: {row.false_positives(n_sets // 10, row.without):.0%}"
            print(f"| {row.name} | {n_sets} | {figures} | {neglect} |", flush=True)
