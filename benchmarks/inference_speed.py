"""The time and memory of 999 permutations, against cca-zoo and against one fit of the baseline.

python benchmarks/inference_speed.py
"""

import tracemalloc
from time import perf_counter

import baseline
import joblib
import numpy as np
from cca_zoo.linear import CCA
from cca_zoo.model_selection import permutation_test_significance
from threadpoolctl import threadpool_limits

from riemcca import RiemannianCCA, bootstrap, datasets, permutation_test


def best(function, *arguments, repeats=3, **options):
    """The shortest of some runs, so that compiling and starting workers don't count."""
    times = []
    for _ in range(repeats):
        start = perf_counter()
        function(*arguments, **options)
        times.append(perf_counter() - start)
    return min(times)


def peak_megabytes(function, *arguments, **options):
    tracemalloc.start()
    function(*arguments, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def flat():
    X, Y = np.random.default_rng(0).normal(size=(2, 500, 30))
    for cores in sorted({1, joblib.cpu_count()}):
        with threadpool_limits(1):
            theirs = best(permutation_test_significance, CCA(), [X, Y], 999, n_jobs=cores)
        ours = best(permutation_test, RiemannianCCA(), X, Y, n_jobs=cores, repeats=7)
        print(
            f"500 x 30 columns, {cores} core(s): {ours:.3f} s, cca-zoo {theirs:.2f} s, {theirs / ours:.1f} "
            "times"
        )


def fields():
    data, model = datasets.make_spd_fields(200, 1000, random_state=0), RiemannianCCA()
    X, Y = data.X, data.Y
    theirs = min(best(baseline.fit, X, Y, threads=threads, repeats=1) for threads in (False, True))
    ours = best(permutation_test, model, X, Y)
    print(
        f"200 x 1,000 tensors: {ours:.2f} s, one fit of the baseline {theirs:.2f} s, {theirs / ours:.1f} "
        "times"
    )
    confounds = np.random.default_rng(0).normal(size=(200, 5))
    print(f"  with 5 confounds: {best(permutation_test, model, X, Y, confounds=confounds, repeats=1):.2f} s")
    print(f"  with the map: {best(permutation_test, model, X, Y, loadings=True, repeats=1):.2f} s")
    print(f"  500 resamples of the bootstrap: {best(bootstrap, model, X, Y, repeats=1):.2f} s")
    for count in (999, 4999):
        peak = peak_megabytes(permutation_test, model, X, Y, count, loadings=True)
        print(f"  peak memory of {count} permutations with the map: {peak:.0f} MB")


if __name__ == "__main__":
    flat()
    fields()
