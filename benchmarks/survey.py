"""Other shapes and calls, each beside its peer or its floor: ``python benchmarks/survey.py [word]``."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import baseline
import nibabel
import numpy as np
import pandas as pd
import problems
from problems import pair, spd
from pyriemann.tangentspace import TangentSpace
from scipy.spatial.transform import Rotation
from sklearn.cross_decomposition import CCA
from sklearn.decomposition import PCA
from speed import METHODS, fastest

import riemcca
from riemcca import PrincipalGeodesicAnalysis, RiemannianCCA

SCRATCH = TemporaryDirectory()


def chain(X, Y):
    return partial(baseline.fit, X, Y, threads=True)


def fits(X, Y, peer, methods=METHODS, **parameters):
    return peer, *(partial(RiemannianCCA(method=method, **parameters).fit, X, Y) for method in methods)


def matrices(*case, convert=np.asarray, **options):
    X, Y = map(convert, pair(*case, **options))
    return fits(X, Y, chain(X.astype(float, copy=False), Y.astype(float, copy=False)))


def against_table(*case, **options):
    X = pair(*case, **options)[0]
    Y = pair(problems.euclidean, len(X), (10,))[1]
    return fits(X, Y, chain(X, Y), METHODS[:2])


def beside_rotations(space, count, coordinates):
    """The peer is our own single pass on an SO(3) field with as many coordinates."""
    peer = partial(
        RiemannianCCA().fit, *pair(problems.rotation, 20_000, (count * coordinates // 3,), spread=0.15)
    )
    views = pair(getattr(problems, space), 20_000, (count,), spread=0.15)
    return fits(*views, peer, x_space=space, y_space=space)


def quaternions():
    X, Y = pair(problems.quaternion_xyzw, 20_000, (6,), spread=0.15)
    R, S = (Rotation.from_quat(q.reshape(-1, 4)).as_matrix().reshape(20_000, 6, 3, 3) for q in (X, Y))
    return fits(X, Y, chain(R, S), x_space="quaternion_xyzw", y_space="quaternion_xyzw")


def hand():
    balls, hinges = pair(problems.rotation, 1000, (5,)), pair(problems.angle, 1000, (9,))
    (X, space), (Y, _) = (
        riemcca.combine([("rotation", R), ("angle", a)]) for R, a in zip(balls, hinges, strict=True)
    )
    return fits(X, Y, chain(*balls), x_space=space, y_space=space)


def five_pairs():
    X, Y = pair(spd, 200, (300,))
    return fits(X, Y, chain(X, Y), n_components=5)


def table():
    X, Y = pair(problems.euclidean, 20_000, (50,))
    return fits(X, Y, partial(CCA(1).fit, X, Y))


def new_samples(call, count):
    """The peer is pyRiemann's map to the tangent space and, for predictions, back."""
    (X, Y), new = pair(spd, 200), pair(spd, count, seed=1)[0]
    tangent = TangentSpace().fit(X)
    peer = (
        tangent.transform
        if call == "transform"
        else lambda C: tangent.inverse_transform(tangent.transform(C))
    )
    models = [RiemannianCCA(method=method).fit(X, Y) for method in METHODS]
    return partial(peer, new), *(partial(getattr(model, call), new) for model in models)


def geodesics():
    X = pair(spd, 20_000)[0]
    ours = (partial(PrincipalGeodesicAnalysis(2, method=method).fit, X) for method in ("tangent", "exact"))
    return lambda: PCA(2).fit(baseline.coordinates(X)), *ours


def hyperboloid():
    from geomstats.geometry.hyperboloid import Hyperboloid
    from geomstats.learning.frechet_mean import FrechetMean

    space = Hyperboloid(2)
    X, Y = (np.column_stack([np.hypot(1, np.hypot(*v.T)), v]) for v in pair(problems.euclidean, 500, (2,)))

    def peer():
        mean = FrechetMean(space).set(epsilon=baseline.TOLERANCE)
        CCA(1).fit(*(space.metric.log(Z, mean.fit(Z).estimate_)[:, 1:] for Z in (X, Y)))

    return fits(X, Y, peer, x_space=space, y_space=space)


def resampling(call, count):
    """The peer is a loop over the baseline, timed on one round and multiplied."""
    X, Y = pair(spd, 100, (30,))
    calls = {
        "permutation_test": lambda m: riemcca.permutation_test(
            RiemannianCCA(method=m), X, Y, count, random_state=0
        ),
        "bootstrap": lambda m: riemcca.bootstrap(RiemannianCCA(method=m), X, Y, count, random_state=0),
        "compare": lambda m: riemcca.compare(X, Y, [m], count),
    }
    return count * fastest(chain(X, Y))[0], *(partial(calls[call], method) for method in METHODS)


def reader(kind):
    """The peer only loads the numbers, without checks, masks or repairs."""
    folder = Path(SCRATCH.name)
    if kind == "table":
        pd.DataFrame(pair(problems.euclidean, 100_000, (20,))[0]).add_prefix("c").to_csv(
            folder / "t.csv", index=False
        )
        return partial(pd.read_csv, folder / "t.csv"), partial(riemcca.io.read_view, str(folder / "t.csv"))
    paths = [folder / f"sub-{k}.nii.gz" for k in range(40)]
    for path, field in zip(paths, pair(spd, 40, (20, 25, 40))[0], strict=True):
        nibabel.Nifti1Image(field[..., *np.triu_indices(3)].astype("f4"), np.eye(4)).to_filename(path)
    ours = partial(riemcca.io.read_view, str(folder / "sub-*.nii.gz"))
    return lambda: [nibabel.load(path).get_fdata() for path in paths], ours


def imports():
    statements = "import pyriemann", "import riemcca", "from riemcca import RiemannianCCA"
    return [
        partial(subprocess.run, [sys.executable, "-c", statement], check=True) for statement in statements
    ]


CASES = {
    **{
        f"{count:,} × SPD({n})": partial(matrices, spd, count, n=n)
        for n, count in [
            (2, 20_000),
            (4, 20_000),
            (5, 10_000),
            (6, 10_000),
            (8, 5000),
            (16, 2000),
            (48, 256),
            (49, 256),
        ]
    },
    "60 × 2,000 voxels of SPD(6)": partial(matrices, spd, 60, (2000,), n=6),
    "300 × SPD(400) against a table": partial(against_table, spd, 300, n=400),
    "200 × 5 bands of SPD(64) against a table": partial(against_table, spd, 200, (5,), n=64),
    "300 × 700 voxels against a table": partial(against_table, spd, 300, (700,)),
    "float32": partial(matrices, spd, 300, (200,), convert=partial(np.asarray, dtype="f4")),
    "Fortran order": partial(matrices, spd, 300, (200,), convert=np.asfortranarray),
    "strided": partial(matrices, spd, 600, (200,), convert=lambda Z: Z[::2]),
    "widely spread": partial(matrices, spd, 2000, (10,), spread=1.2),
    "condition number 1e6": partial(matrices, spd, 2000, (10,), condition=1e6),
    "five pairs": five_pairs,
    "1,000 hands": hand,
    "20,000 × 6 quaternions": quaternions,
    "20,000 × 18 angles, beside SO(3)": partial(beside_rotations, "angle", 18, 1),
    "20,000 × 3 poses, beside SO(3)": partial(beside_rotations, "pose", 3, 6),
    "20,000 × 9 spheres, beside SO(3)": partial(beside_rotations, "sphere", 9, 2),
    "20,000 × 6 rotations, beside SO(3)": partial(beside_rotations, "rotation", 6, 3),
    "20,000 × 50 columns": table,
    "500 on a hyperboloid": hyperboloid,
    **{
        f"{call} of {count:,}": partial(new_samples, call, count)
        for call in ("transform", "predict")
        for count in (1, 100_000)
    },
    "PGA of 20,000 (tangent, exact)": geodesics,
    "permutation_test, 99": partial(resampling, "permutation_test", 99),
    "bootstrap, 50": partial(resampling, "bootstrap", 50),
    "compare, 5 folds": partial(resampling, "compare", 5),
    "reading 40 images of 20,000 tensors": partial(reader, "images"),
    "reading 100,000 × 20 from CSV": partial(reader, "table"),
    "import (package, estimator)": imports,
}


def main(*words):
    print("| Case, in milliseconds | Peer | Single pass | ALM | ICCA |\n|---|--:|--:|--:|--:|")
    for name, make in CASES.items():
        if not words or any(word in name for word in words):
            times = [1e3 * (fastest(call, budget=0.3)[0] if callable(call) else call) for call in make()]
            cells = [f"{t:,.0f}" if t >= 10 else f"{t:.2g}" for t in times] + [""] * (4 - len(times))
            print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
