"""How often the bootstrap's 95% bounds hold the true value, by what it calls them.

python benchmarks/inference_coverage.py
"""

from dataclasses import dataclass

import numpy as np
from inference_levels import tensors

from riemcca import RiemannianCCA, bootstrap, loadings

LINK = np.array([2, 1, -1]) / 6**0.5  # In the first three coordinates of both views.


@dataclass(frozen=True)
class Row:
    name: str
    n_samples: int
    dim: int
    correlation: float
    curved: bool = False  # Whether X is a tensor.
    twins: bool = False
    method: str = "log_euclidean"
    n_sets: int = 150

    def data(self, rng, n):
        family = np.arange(n) // 2

        def draw(columns):
            own = rng.normal(size=(n, columns))
            return 0.8**0.5 * rng.normal(size=(n, columns))[family] + 0.2**0.5 * own if self.twins else own

        link = np.sqrt(self.correlation / (1 - self.correlation)) * draw(1) * np.pad(LINK, (0, self.dim - 3))
        age = draw(1) if self.twins else None
        X, Y = (draw(self.dim) + link + (0 if age is None else age) for _ in "XY")
        return tensors(X) if self.curved else X, Y, age, family if self.twins else None

    def coverage(self, n_sets):
        """For each data set, whether the loadings' bounds are intervals, and which bounds hold the truth."""
        model = RiemannianCCA(method=self.method, n_jobs=1)
        truth = loadings(model, *self.data(np.random.default_rng(10**6), 100_000)[:3]).x
        fresh, called, held = self.data(np.random.default_rng(10**7), 5000)[:3], [], []
        for seed in range(n_sets):
            X, Y, age, family = self.data(np.random.default_rng(seed), self.n_samples)
            result = bootstrap(model, X, Y, 99, age, family, seed)
            sign = np.sign(result.x.own.estimate[0] @ truth.own[0])
            pairs = (
                (result.x.weights, truth.weights),
                (result.x.own, truth.own),
                (result.x.cross, truth.cross),
            )
            inside = [((r.low <= sign * t) & (sign * t <= r.high))[0] for r, t in pairs[self.curved :]]
            reached = model.fit(X, Y, age).score(*fresh)
            bounds = result.correlations
            called.append(result.x.own.is_interval[0])
            held.append([*np.concatenate(inside), bounds.low[0] <= reached <= bounds.high[0]])
        return np.array(called), np.array(held)


ROWS = [
    Row("200 samples of 5 columns", 200, 5, 0.6),
    Row("500 samples of 5 columns", 500, 5, 0.5),
    Row("500 samples of 15 columns", 500, 15, 0.6),
    Row("150 pairs of twins, with a confound", 300, 5, 0.6, twins=True),
    Row("200 tensors", 200, 6, 0.6, curved=True),
    Row("200 tensors, alm", 200, 6, 0.6, curved=True, method="alm", n_sets=40),
    Row("100 samples of 5 columns", 100, 5, 0.6),
    Row("200 samples of 5 columns, weak link", 200, 5, 0.25),
    Row("200 samples of 30 columns", 200, 30, 0.6, n_sets=50),
]


def summary(held):
    """The mean over the weights and loadings, and the lowest of any of them."""
    rates = held[:, :-1].mean(axis=0) if len(held) >= 20 else None
    return "" if rates is None else f"{rates.mean():.0%} ({rates.min():.0%})"


if __name__ == "__main__":
    print(
        "| Data | Correlation | Sets | Called intervals | They cover | Ranges cover | Out-of-bag range "
        "covers |"
    )
    print("|---" * 7 + "|")
    for row in ROWS:
        called, held = row.coverage(row.n_sets)
        figures = f"{called.mean():.0%} | {summary(held[called])} | {summary(held[~called])}"
        print(
            f"| {row.name} | {row.correlation} | {row.n_sets} | {figures} | {held[:, -1].mean():.0%} |",
            flush=True,
        )
