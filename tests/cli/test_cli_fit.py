from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import riemcca

PAIR = "study.csv:a,b", "study.csv:c,d"


def test_life_cycle_savings_gives_the_values_of_r(data, run):
    file = data / "tables" / "LifeCycleSavings.csv"
    result = run("fit", f"{file}:pop15,pop75", f"{file}:sr,dpi,ddpi", "--components", 2, report=True)
    summary = pd.read_json("riemcca-fit/summary.json", typ="series", precise_float=True)
    assert summary["correlations"] == pytest.approx([0.8247966112, 0.3652761515], abs=1e-9)
    assert summary["n_samples"] == 50 and summary["p_values"][0] == 0.001
    line = next(line.split() for line in result.stdout.splitlines() if line.startswith("1 "))
    assert line[1:3] + line[4:] == ["0.8248", f"{summary['held_out_correlations'][0]:.4f}", "0.001"]
    written = {path.name for path in Path("riemcca-fit").glob("[!.]*")}
    assert written == {"model.npz", "scores.csv", "loadings.csv", "summary.json", "report.html", "figures"}


@pytest.mark.parametrize(
    "x, y, n_samples",
    [
        ("motion/salsa_12_a.bvh", "motion/salsa_12_b.bvh", 1691),
        ("trajectories/freiburg1_xyz-groundtruth.txt", "trajectories/freiburg1_xyz-rgbdslam.txt", 785),
        ("trajectories/fr2_desk_groundtruth.txt", "trajectories/fr2_desk_ORB.txt", 2174),
    ],
)
def test_recordings_get_shifts_and_unshuffled_folds(data, fit, x, y, n_samples):
    summary = fit(data / x, data / y, report=True)
    assert (summary["n_samples"], summary["test"]["scheme"]) == (n_samples, "shifts")
    assert summary["p_values"][0] < 0.05 and summary["validation"]["gap"] > 10
    assert pd.read_csv("riemcca-fit/scores.csv")["fold"].is_monotonic_increasing


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text,
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\n\n,,\n", 3),
        lambda text: "Scores of the second visit\n" + text,
    ],
    ids=["clean", "semicolons", "bom", "crlf", "empty rows", "title"],
)
def test_a_shuffled_table_gives_one_result_however_it_was_saved(table, fit, cancor, spoil):
    table.loc[1, "id"] = "7"  # Which is not 007.
    table.to_csv("study.csv", index=False)
    text = table[["id", "c", "d"]].sample(frac=1, random_state=0).to_csv(index=False, lineterminator="\n")
    Path("other.csv").write_bytes(spoil(text).encode())
    summary = fit("study.csv:a,b", "other.csv", "--components", 2, "--permutations", 0)
    assert summary["correlations"] == pytest.approx(cancor(table[["a", "b"]], table[["c", "d"]]), abs=1e-10)
    assert pd.read_csv("riemcca-fit/scores.csv", dtype=str)["id"].tolist() == table["id"].tolist()


def test_confounds_give_the_partial_correlation_and_loadings(table, fit):
    summary = fit("study.csv:a", "study.csv:c,d", "--confounds", "study.csv:age,site", "--bootstrap", 20)
    design = np.column_stack([np.ones(40), table["age"], table["site"] == "A"])
    left = table[["a", "c", "d"]] - design @ np.linalg.lstsq(design, table[["a", "c", "d"]])[0]
    correlations = left.corr().to_numpy()
    multiple = np.sqrt(1 - 1 / np.linalg.inv(correlations)[0, 0])
    assert summary["correlations"] == pytest.approx([multiple], abs=1e-10)
    loadings = pd.read_csv("riemcca-fit/loadings.csv").query("view == 'Y'")
    assert loadings["factor"].tolist() == ["c", "d"]
    assert loadings["cross_loading"].abs().tolist() == pytest.approx(np.abs(correlations[0, 1:]), abs=1e-10)
    assert (loadings["cross_loading_low"] < loadings["cross_loading_high"]).all()


def test_held_out_correlations_are_those_of_refits_on_the_listed_folds(table, fit):
    summary = fit("study.csv:a,b", "study.csv:c", "--permutations", 0)
    folds, x = pd.read_csv("riemcca-fit/scores.csv")["fold"], table[["a", "b"]].assign(one=1).to_numpy()
    tested = [
        np.corrcoef(x[test] @ np.linalg.lstsq(x[~test], table["c"][~test])[0], table["c"][test])[0, 1]
        for test in (folds == k for k in range(1, 6))
    ]
    assert summary["held_out_correlations"] == pytest.approx([np.mean(tested)], abs=1e-10)
    assert summary["p_values"] is None


def test_groups_govern_the_folds_the_permutations_and_the_bootstrap(table, fit):
    summary = fit(*PAIR, "--groups", "study.csv:family", "--bootstrap", 20, "--seed", 3)
    assert (pd.read_csv("riemcca-fit/scores.csv").groupby(table["family"])["fold"].nunique() == 1).all()
    views, model = (table[["a", "b"]], table[["c", "d"]]), riemcca.RiemannianCCA(random_state=3)
    resampled = riemcca.bootstrap(model, *views, 20, groups=table["family"])
    assert summary["bootstrap"]["out_of_bag_low"] == pytest.approx(resampled.correlations.low)

    # Eight sets of identical quintuplets are only eight samples.
    table.loc[:, ["a", "c"]] = np.repeat(
        [[1, 2], [2, 1], [3, 6], [4, 3], [5, 8], [6, 4], [7, 7], [8, 5]], 5, 0
    )
    table.assign(family=np.arange(40) // 5).to_csv("study.csv", index=False)
    assert fit("study.csv:a", "study.csv:c")["p_values"][0] < 0.01
    assert (
        fit("study.csv:a", "study.csv:c", "--groups", "study.csv:family", "--folds", 2)["p_values"][0] > 0.05
    )


def test_rows_with_memory_count_as_a_time_series_but_sorted_rows_do_not(fit):
    rng = np.random.default_rng(0)
    series = lfilter([1], [1, -0.9], rng.normal(size=(2, 300, 2)), axis=1)
    in_order = np.sort(rng.normal(size=300))[:, None] + rng.normal(size=(2, 300, 2))
    for views, flags, scheme in [
        (series, [], "shifts"),
        (series, ["--independent"], "permutations"),
        (in_order, [], "permutations"),
        (in_order, ["--time-series"], "shifts"),
    ]:
        np.savez("views.npz", x=views[0], y=views[1])
        assert fit("views.npz:x", "views.npz:y", "--permutations", 99, *flags)["test"]["scheme"] == scheme


def test_shifts_stay_within_recordings(fit, refused):
    rng, take = np.random.default_rng(0), np.arange(270) // 120  # The third is too short to be shifted.
    table = pd.DataFrame(rng.normal(size=(270, 2)) + take[:, None], columns=["a", "b"])
    table["b"] += 0.15 * table["a"]
    table.assign(take=take, short=np.arange(270) // 30).to_csv("takes.csv", index=False)
    flags = "takes.csv:a", "takes.csv:b", "--time-series", "--groups"
    summary = fit(*flags, "takes.csv:take")
    middle = np.r_[24:96, 144:216]
    null = [abs(np.corrcoef(table["a"][middle], table["b"][middle + k])[0, 1]) for k in range(-24, 25)]
    assert summary["test"]["count"] == 48
    assert summary["p_values"] == [min(1, (np.array(null) >= null[24]).sum() / 25)] != [1]
    assert "longest recording has 30" in refused("fit", *flags, "takes.csv:short")


def test_ready_made_permutations_are_used_as_they_are(table, fit, refused):
    rng, flags = np.random.default_rng(0), ("study.csv:a", "study.csv:c", "--permutation-file", "palm.csv")
    orders = np.array([np.arange(40), *(rng.permutation(40) for _ in range(39))] + [np.arange(40)] * 10)
    np.savetxt("palm.csv", orders.T + 1, "%d", ",")
    summary = fit(*flags, "--groups", "study.csv:family")
    assert summary["test"]["count"] == 49 and summary["p_values"] == [11 / 50]  # The ten unmoved ones tie.
    assert "Leave out --blocks" in refused("fit", *flags, "--blocks", "study.csv:site")
    np.savetxt("palm.csv", orders.T[1:] + 1, "%d", ",")
    assert "count the 40 paired samples" in refused("fit", *flags)


def test_a_lag_pairs_within_recordings_and_never_across_a_dropped_row(table, fit):
    table.loc[5, "a"] = np.nan
    table = table.assign(take=np.arange(40) // 20)
    table.to_csv("study.csv", index=False)
    summary = fit("study.csv:a", "--lag", 2, "--groups", "study.csv:take", "--permutations", 0)
    past = [k for k in [*range(18), *range(20, 38)] if k not in (3, 4, 5)]
    assert pd.read_csv("riemcca-fit/scores.csv")["id"].tolist() == past
    expected = np.corrcoef(table["a"][past], table["a"][np.add(past, 2)])[0, 1]
    assert summary["correlations"] == pytest.approx([abs(expected)], abs=1e-10)


def test_missing_values_are_listed_or_filled(table, run, fit, cancor):
    table.loc[[3, 17], "c"] = np.nan
    table.to_csv("study.csv", index=False)
    (note,) = (line for line in run("fit", *PAIR).stdout.splitlines() if line.startswith("Dropped"))
    assert "003, 017" in note and "--missing" in note
    filled = table[["c", "d"]].fillna(table["c"].median())
    summary = fit(*PAIR, "--missing", "median")
    assert summary["correlations"] == pytest.approx(cancor(table[["a", "b"]], filled)[:1], abs=1e-10)


def test_flags_reach_the_estimator(table, fit):
    flags = "--shrinkage 0.2 --y-shrinkage 1 --sparsity 0.5,0 --tol 1e-5 --max-iter 7 --n-jobs 1 --seed 4"
    fit(
        *PAIR,
        *flags.split(),
        "--engine",
        "geomstats",
        "--y-space",
        "angle",
        "--permutations",
        0,
        "--progress",
    )
    assert riemcca.load("riemcca-fit/model.npz").get_params() == {
        "n_components": 1,
        "method": "log_euclidean",
        "x_space": "euclidean",
        "y_space": "angle",
        "shrinkage": (0.2, 1),
        "sparsity": (0.5, 0),
        "missing": "raise",
        "tol": 1e-5,
        "max_iter": 7,
        "engine": "geomstats",
        "n_jobs": 1,
        "random_state": 4,
        "verbose": False,
    }


def test_progress_shows_only_when_it_is_wanted(table, run):
    assert run("fit", *PAIR).stderr == ""
    assert "Permuting" in run("fit", *PAIR, "--progress").stderr


def test_a_dry_run_lists_the_pairs_and_writes_nothing(scans, run):
    scans.table[:0:-1].to_csv("scores.csv", index=False)
    lines = run("fit", scans.write(), "scores.csv", "--dry-run").stdout.splitlines()
    assert ["07", str(Path("dti/sub-07_tensor.nii.gz")), "07", "of", "scores.csv"] in map(str.split, lines)
    assert any(line.endswith("have no partner: 00.") for line in lines)
    assert not Path("riemcca-fit").exists()


def test_a_table_s_outliers_do_not_depend_on_its_units(table, fit):
    table.loc[9, "a"] = 30
    table.assign(b=table["b"] * 1e6).to_csv("study.csv", index=False)
    assert fit(*PAIR, "--permutations", 0)["views"]["X"]["outliers"][0]["sample"] == "009"
    standard = (table[["a", "b"]] - table[["a", "b"]].mean()) / table[["a", "b"]].std(ddof=0)
    distances = pd.read_csv("riemcca-fit/scores.csv")["x_distance"]
    assert distances.to_numpy() == pytest.approx(np.linalg.norm(standard, axis=1))
