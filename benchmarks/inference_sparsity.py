"""Whether sparsity finds 50 voxels among 2,000 that move by half a standard deviation of the noise.

python benchmarks/inference_sparsity.py
"""

import numpy as np

from riemcca import RiemannianCCA, datasets, loadings


def recovery(seed, n_voxels=2000, n_active=50):
    """The share of the voxels found, and the sparse and the dense fit's correlation on 200 new samples."""
    data = datasets.make_spd_fields(400, n_voxels, n_active=n_active, effect=0.5, random_state=seed)
    train, test = (data.X[:200], data.Y[:200]), (data.X[200:], data.Y[200:])
    sparse, dense = (RiemannianCCA(sparsity=s).fit(*train) for s in (1 - n_active / n_voxels, 0))
    read = loadings(sparse, *train)
    found = np.mean([side.weights[0, data.active] > 0 for side in (read.x, read.y)])
    return found, sparse.score(*test), dense.score(*test)


if __name__ == "__main__":
    results = np.array([recovery(seed) for seed in range(20)])
    names = "Share of the voxels found", "Held-out correlation, sparse", "Held-out correlation, dense"
    for name, values in zip(names, results.T, strict=True):
        print(f"{name}: mean {values.mean():.3f}, from {values.min():.3f} to {values.max():.3f}")
    print(f"The sparse fit is better on {(results[:, 1] > results[:, 2]).sum()} of {len(results)} data sets.")
