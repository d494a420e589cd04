"""riemcca beside the fastest chain of public packages: ``python benchmarks/speed.py [chart.png]``."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial

import baseline
import numpy as np
import pandas as pd
import problems
from matplotlib.figure import Figure

from riemcca import RiemannianCCA
from riemcca.geometry.chart import Chart, resolve
from riemcca.threads import cores, spread

METHODS = ("log_euclidean", "alm", "icca")
CASES = {
    "200 × 1,000 voxels of SPD(3)": (problems.spd, 200, (1000,)),
    "100,000 × SPD(3)": (problems.spd, 100_000, ()),
    "50,000 × 20 joints of SO(3)": (problems.rotation, 50_000, (20,)),
    "500 × SPD(32)": (partial(problems.spd, n=32), 500, ()),
    "300 × SPD(100)": (partial(problems.spd, n=100), 300, ()),
    "100 × SPD(3)": (problems.spd, 100, ()),
}


def fastest(function, *arguments, budget=1.5, **options):
    """The best time of at least two runs, and the result."""
    times = []
    while len(times) < 2 or (sum(times) < budget and len(times) < 100):
        start = time.perf_counter()
        result = function(*arguments, **options)
        times.append(time.perf_counter() - start)
    return min(times), result


def peak(function, *arguments):
    tracemalloc.start()
    function(*arguments)
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return size


def floor(X, Y):
    """One read of the data, one of our logarithms a point, and the one matrix product, with a view a core."""
    steps = []
    for Z in (X, Y):
        chart = Chart("X", resolve("auto", Z, "X"))
        view, (reader,) = chart.fit(Z, exact=False), chart.readers
        points = reader.geometry.read(Z.reshape(len(Z), -1, 3, 3))[0]
        product = view.gram if view.wide else partial(view.cross, view)
        steps.append([Z.sum, partial(reader.geometry.log, points, reader.frame), product])
    with cores(None):
        return fastest(spread, lambda calls: [call() for call in calls], steps)[0]


def row(X, Y, large):
    found = {method: fastest(RiemannianCCA(method=method).fit, X, Y) for method in METHODS}
    single = found["log_euclidean"][1]
    figures = {method: seconds for method, (seconds, _) in found.items()}
    for name, threads in (("baseline", False), ("threaded", True)):
        figures[name], correlation = fastest(baseline.fit, X, Y, single.shrinkage_, threads)
        assert abs(correlation - single.correlations_[0]) < 1e-7, (correlation, single.correlations_)
    assert all(model.converged_.all() for _, model in found.values())
    if large:
        figures |= {f"memory {m}": peak(RiemannianCCA(method=m).fit, X, Y) / (2 * X.nbytes) for m in METHODS}
        figures["floor"] = floor(X, Y)
    return figures


def first_fits():
    script = (
        "import problems, riemcca; X, Y = problems.pair(problems.spd, 100, (40,)); "
        "riemcca.RiemannianCCA(method='alm').fit(X, Y)"
    )
    with tempfile.TemporaryDirectory() as cache:
        for label in ("compiling", "from the cache"):
            start, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": cache}
            subprocess.run([sys.executable, "-c", script], env=environment, cwd=sys.path[0], check=True)
            print(f"A new process's first ALM fit, {label}: {time.perf_counter() - start:.1f} s")


def growth():
    rows = {}
    for name, sizes in {
        "samples": [(5000, (10,)), (50_000, (10,))],
        "voxels": [(100, (1000,)), (100, (10_000,))],
    }.items():
        small, large = (problems.pair(problems.spd, *size) for size in sizes)
        for method in METHODS:
            fit = RiemannianCCA(method=method).fit
            rows[name, method] = {
                "time": fastest(fit, *large)[0] / fastest(fit, *small)[0],
                "memory": peak(fit, *large) / peak(fit, *small),
            }
    return pd.DataFrame(rows).T


def chart(table, path):
    figure = Figure(figsize=(8, 4.6), layout="constrained")
    ax, places = figure.subplots(), np.arange(len(table))
    series = {
        "baseline": ("pyRiemann or SciPy, then NumPy", "#bbbbbb"),
        "threaded": ("the same, a thread for each view", "#777777"),
        "log_euclidean": ("riemcca, single pass", "#0072b2"),
        "alm": ("riemcca, exact (ALM)", "#e69f00"),
    }
    for k, (column, (label, colour)) in enumerate(series.items()):
        bars = ax.barh(places + 0.21 * (k - 1.5), table[column], 0.2, color=colour, label=label)
        ax.bar_label(bars, [f"{seconds:.2g}" for seconds in table[column]], padding=2, fontsize=7)
    ax.set(xscale="log", xlabel="seconds for a whole fit (log scale)", yticks=places, yticklabels=table.index)
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(path, dpi=110)


def main(path="docs/images/speed.png"):
    rows = {name: row(*problems.pair(*case), large=k < 3) for k, (name, case) in enumerate(CASES.items())}
    table, show = (
        pd.DataFrame(rows).T,
        partial(pd.DataFrame.to_string, float_format="{:.3g}".format, na_rep=""),
    )
    print("Seconds; memory in units of both views' size:", show(table), sep="\n")
    for peer, times in (
        ("baseline", table.baseline),
        ("faster of the two", table[["baseline", "threaded"]].min(axis=1)),
    ):
        print(f"\nTimes faster than the {peer}:", show(table[list(METHODS)].rdiv(times, axis=0)), sep="\n")
    print("\nThe cost of ten times as many:", show(growth()), "", sep="\n")
    first_fits()
    chart(table, path)


if __name__ == "__main__":
    main(*sys.argv[1:])
