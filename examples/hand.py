"""Predict where a robot hand ends a grasp from where it starts: Figures 3 to 6 of the thesis.

Chung, MS thesis, San José State University, 2024, doi:10.31979/etd.fet6-n7nx. Needs riemcca[hand].
"""

import os
from ctypes.util import find_library

import numpy as np
import pandas as pd
from harness import COLOURS, METHODS, Results, bars, command_line, fit, lines, panels
from scipy.spatial.transform import Rotation

from riemcca import PrincipalGeodesicAnalysis, combine, split
from riemcca.datasets import make_hand
from riemcca.datasets.hand import to_qpos

THESIS = {"train": 16.41, "test": 23.08}  # Percent less squared error than CCA.
# "flat" models see a table of rotation vectors and angles; "euclidean" sees the entries of rotation matrices.
MODELS = {
    "flat CCA": {"flat": True},
    "reduced-rank regression": {"shrinkage": (0, 1)},
    **{method: {"method": method} for method in METHODS},
    "flat CCA, all pairs": {"flat": True, "n_components": 24},
    "euclidean, all pairs": {"method": "euclidean", "n_components": 63},
    "log_euclidean, all pairs": {"n_components": 24},
}
SWEPT = [name for name in MODELS if name not in ("reduced-rank regression", "icca_alternating")]


def rotations(hands, space):
    balls, hinges = split(hands, space)
    return Rotation.from_matrix(balls.reshape(-1, 3, 3)), hinges


def join(balls, hinges):
    return combine([("rotation", balls.as_matrix().reshape(-1, 5, 3, 3)), ("angle", hinges)])[0]


def flatten(hands, space):
    balls, hinges = rotations(hands, space)
    return np.hstack([balls.as_rotvec().reshape(-1, 15), hinges])


def unflatten(table):
    return join(Rotation.from_rotvec(table[:, :15].reshape(-1, 3)), table[:, 15:])


def squared_distances(a, b, space):
    """Summed over the 14 joints, in radians squared."""
    (balls, hinges), (other_balls, other_hinges) = rotations(a, space), rotations(b, space)
    turns = (balls.inv() * other_balls).magnitude().reshape(-1, 5)
    return np.square(np.hstack([turns, np.angle(np.exp(1j * (hinges - other_hinges)))])).sum(axis=1)


def experiment(data, names):
    """Fit on two thirds of the pairs. Returns a row of errors for each model and baseline, and the fits."""
    space, cut = data.x_space, 2 * len(data.X) // 3
    axis = PrincipalGeodesicAnalysis(method="tangent", space=space).fit(data.Y[:cut])
    guesses = {
        "the mean": np.tile(axis.mean_, (len(data.Y), 1)),
        "no motion": data.X,
        # This one sees the answer. It shows how low the error of any single pair can go.
        "Y's own first geodesic": axis.inverse_transform(axis.transform(data.Y)),
    }
    fits, details = {}, {}
    for name in names:
        parameters = dict(MODELS[name])
        flat = parameters.pop("flat", False)
        X, Y = (flatten(data.X, space), flatten(data.Y, space)) if flat else (data.X, data.Y)
        spaces = dict.fromkeys(["x_space", "y_space"], "euclidean" if flat else space)
        fits[name] = model = fit(X[:cut], Y[:cut], **parameters, **spaces)
        guesses[name] = unflatten(model.predict(X)) if flat else model.predict(X)
        details[name] = {
            "correlation": model.score(X[cut:], Y[cut:]),
            "objective": model.objective_[0],
            "iterations": model.n_iter_[0],
            "unconverged": int(not model.converged_.all()),
        }
    rows = []
    for name, guess in guesses.items():
        train, test = np.split(squared_distances(guess, data.Y, space), [cut])
        rows.append({"model": name, "train": train.mean(), "test": test.mean(), **details.get(name, {})})
    table = pd.DataFrame(rows)
    return table.assign(relative=table.test / table.test[0]), fits


def report_errors(errors, results):
    """Figure 3."""
    groups = errors.drop(columns=["experiment", "objective"]).groupby("model", sort=False)
    summary = groups.mean().assign(test_sd=groups.test.std(), unconverged=groups.unconverged.sum())
    figure, axes = panels(1, 2, (4.5, 3.8), sharey=True)
    for ax, (part, claim) in zip(axes, THESIS.items(), strict=True):
        cca = summary.loc["flat CCA", part]
        summary[f"{part}_gain_%"] = 100 * (1 - summary[part] / cca)
        # Predicting no motion is so far off that its bar would flatten all the others.
        bars(ax, errors[errors.model != "no motion"], part)
        ax.axvline(cca * (1 - claim / 100), color="k", linestyle=":", label=f"thesis: {claim}% below CCA")
        ax.set(
            xlabel="mean squared error (rad²)", title=f"{part} (no motion: {summary[part]['no motion']:.2f})"
        )
        ax.legend(loc="lower right", fontsize=8, framealpha=1)
    results.table("hand_errors", errors, summary)
    print(f"The thesis reports gains over CCA of {THESIS['train']}% (train) and {THESIS['test']}% (test).")
    results.picture("hand_errors", figure)


def draw_times(data, fits, results):
    """Figure 4, on the held-out pairs."""
    figure, axes = panels(1, 2, sharex=True, sharey=True)
    cut = 2 * len(data.X) // 3
    for ax, name in zip(axes, ("icca", "icca_alternating"), strict=True):
        t, s = (times[:, 0] for times in fits[name].transform(data.X[cut:], data.Y[cut:]))
        slope, intercept = np.polyfit(t, s, 1)
        ax.scatter(t, s, 5, COLOURS[name])
        ax.axline((0, intercept), slope=slope, color="k", linewidth=1, label=f"slope {slope:.2f}")
        ax.axline((0, 0), slope=1, color="0.5", linestyle=":", label="identity")
        ax.set(xlabel="t*", ylabel="s*", title=f"{name}: r = {np.corrcoef(t, s)[0, 1]:.2f}")
        ax.legend(fontsize=8)
    results.picture("hand_times", figure)


def draw_hands(data, fits, results):
    """Figure 5, for the last held-out pair."""
    import mujoco

    try:
        renderer = mujoco.Renderer(data.model, 360, 300)
    except Exception as error:  # Each OpenGL backend fails with a type of its own.
        print(
            f"Skipped the picture of the hand, since OpenGL is not available ({error}). "
            "Without a display, install OSMesa (Debian: libosmesa6) or set MUJOCO_GL=egl."
        )
        return
    hands = {"open": unflatten(np.zeros((1, 24))), "start": data.X[-1:], "true end": data.Y[-1:]}
    hands |= {name: fits[name].predict(data.X[-1:]) for name in ("icca", "log_euclidean, all pairs")}
    figure, axes = panels(1, len(hands), (1.9, 2.5))
    state = mujoco.MjData(data.model)
    with renderer:
        for ax, (title, hand) in zip(axes, hands.items(), strict=True):
            state.qpos = to_qpos(data.model, *split(hand, data.x_space))[0]
            mujoco.mj_forward(data.model, state)
            renderer.update_scene(state, "front")
            ax.imshow(renderer.render())
            ax.set_title(title, fontsize=10)
            ax.set_axis_off()
    results.picture("hand_poses", figure)


def draw_losses(all_fits, results):
    """Figure 6. A run that has stopped keeps its last value."""
    figure, ax = panels(1, 1, (5, 3))
    for name in ("icca", "icca_alternating"):
        losses = pd.DataFrame([pd.Series(fits[name].history_[0]) for fits in all_fits]).ffill(axis=1).mean()
        ax.plot(losses, color=COLOURS[name], label=name, marker="o", markevery=[-1])
    ax.set(xscale="symlog", xlim=0, xlabel="iteration", ylabel="Eq. 20 per sample (rad²)")
    ax.legend()
    results.picture("hand_loss", figure)


def rezero(data, offset):
    """The same motion, as read by sensors whose zero is ``offset`` radians of flexion away."""
    for view in "XY":
        balls, hinges = rotations(data[view], data.x_space)
        data[view] = join(Rotation.from_rotvec([offset, 0, 0]) * balls, hinges + offset)
    return data


def sweep(n_samples, seeds, spreads, offsets, results):
    """Make the rotations larger: by spreading them out, and by moving them all away from zero."""
    tables = []
    for seed in seeds:
        for kind, sizes in ("spread", spreads), ("offset", offsets):
            for size in sizes:
                if kind == "spread":
                    data = make_hand(n_samples, configuration_noise=size**2, random_state=seed)
                else:
                    data = rezero(make_hand(n_samples, random_state=seed), size)
                tables.append(experiment(data, SWEPT)[0].assign(sweep=kind, radians=size, seed=seed))
    table = pd.concat(tables).query("model in @SWEPT")
    groups = table.groupby(["sweep", "radians", "model"], sort=False)
    summary = groups.agg({"correlation": "mean", "relative": "mean", "unconverged": "sum"})
    results.table("hand_sweep", table, summary)

    figure, axes = panels(2, 3, sharex="row")
    for row, (kind, rows) in zip(axes, table.groupby("sweep", sort=False), strict=True):
        full = rows.model.str.endswith("pairs")
        lines(row[0], rows[~full], "radians", "correlation")
        lines(row[1], rows[~full], "radians", "relative")
        lines(row[2], rows[full], "radians", "relative")
        labels = "correlation, 1 pair", "error / the mean's, 1 pair", "error / the mean's, all pairs"
        for ax, label in zip(row, labels, strict=True):
            ax.set(xlabel=f"{kind} (rad)", ylabel=label)
    for ax in axes[1, 1], *axes[:, 2]:
        ax.set_yscale("log")
    axes[0, 0].legend(fontsize=8)
    results.picture("hand_sweep", figure)


def main():
    arguments = command_line(__doc__, "hand").parse_args()
    results = Results(arguments.out)
    if find_library("OSMesa") and "DISPLAY" not in os.environ:
        os.environ.setdefault("MUJOCO_GL", "osmesa")  # MuJoCo reads this when it is imported.
    n_experiments, n_samples = (2, 600) if arguments.quick else (10, 1500)
    datasets = [make_hand(n_samples, random_state=seed) for seed in range(n_experiments)]
    tables, fits = zip(*(experiment(data, MODELS) for data in datasets), strict=True)
    report_errors(pd.concat([table.assign(experiment=k) for k, table in enumerate(tables)]), results)
    draw_times(datasets[0], fits[0], results)
    draw_hands(datasets[0], fits[0], results)
    draw_losses(fits, results)
    if arguments.quick:
        sweep(n_samples, [0], [0.3], [0.0, 3.0], results)
    else:
        sweep(n_samples, range(3), [0.15, 0.3, 0.6, 0.9, 1.2, 1.5], [0.0, 1.0, 2.0, 2.5, 2.75, 3.0], results)


if __name__ == "__main__":
    main()
