import nibabel
import numpy as np
import pandas as pd
import pytest

import riemcca

LOWER = ([0, 1, 1, 2, 2, 2], [0, 0, 1, 0, 1, 2])
DIAGONAL = ([0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2])


def layouts(scans):
    """The globs of one study, as each program stores it."""
    tensors = scans.tensors
    yield scans.write("fsl")
    yield scans.write("ants", tensors[..., None, *LOWER], intent=1005)
    yield scans.write("dipy", tensors[..., *LOWER])
    yield scans.write("stale", tensors[..., *DIAGONAL], intent=1005)
    yield scans.write("mrtrix", (scans.axes @ tensors @ scans.axes.T)[..., *DIAGONAL])
    yield scans.write("rescaled", 1000 * tensors[..., *scans.UPPER])
    flip = nibabel.affines.from_matvec(np.diag([-1, 1, 1]), [scans.SHAPE[0] - 1, 0, 0])
    yield scans.write("flipped", tensors[:, ::-1][..., *scans.UPPER], affine=scans.affine @ flip)
    values, vectors = np.linalg.eigh(tensors)
    for k in 1, 2, 3:
        scans.write("eigen", values[..., -k], f"L{k}")
        scans.write("eigen", vectors[..., -k], f"V{k}")
    yield "eigen/sub-*_V1.nii.gz"


@pytest.mark.parametrize("method", ["log_euclidean", "alm"])
def test_every_tensor_layout_gives_the_correlation_of_the_arrays(scans, fit, method):
    expected = riemcca.RiemannianCCA(method=method).fit(scans.tensors.reshape(24, -1, 3, 3), scans.score)
    flags = "--method", method, "--permutations", 0, "--folds", 2, "--floor", 0
    found = [fit(glob, "scores.csv", *flags) for glob in layouts(scans)]
    assert len(found) == 8 and expected.correlations_[0] < 1 - 1e-4
    for summary in found:
        assert summary["correlations"] == pytest.approx(expected.correlations_, abs=1e-7)
        assert summary["held_out_correlations"] == pytest.approx(found[0]["held_out_correlations"], abs=1e-6)


def test_maps_land_on_the_right_voxels(scans, fit):
    mask = np.ones(scans.SHAPE)
    mask[0, 1] = 0
    scans.save("mask.nii.gz", mask)
    fit(scans.write(), "scores.csv", "--mask", "mask.nii.gz")
    weights = nibabel.load("riemcca-fit/x_weights.nii.gz")
    assert np.array_equal(weights.affine, nibabel.load("dti/sub-00_tensor.nii.gz").affine)
    assert np.array_equal(weights.get_fdata() > 0, mask > 0)
    assert np.unravel_index(weights.get_fdata().argmax(), scans.SHAPE) == scans.ACTIVE

    traces = np.trace(scans.tensors, axis1=-2, axis2=-1).reshape(24, -1)
    expected = np.corrcoef(scans.score, traces.T)[0, 1:].reshape(scans.SHAPE) * mask
    found = nibabel.load("riemcca-fit/loadings/x_MD_cross_loadings.nii.gz").get_fdata()
    assert found * np.sign(found[scans.ACTIVE]) == pytest.approx(expected, abs=1e-6)
    certainty = nibabel.load("riemcca-fit/loadings/x_log_det_one_minus_p.nii.gz").get_fdata()
    assert np.unravel_index(certainty.argmax(), scans.SHAPE) == scans.ACTIVE
    assert pd.read_csv("riemcca-fit/loadings.csv").query("view == 'X'").nlargest(1, "weight")[
        "factor"
    ].tolist() == ["voxel (1, 0, 2)"]


def test_each_column_of_images_gets_its_own_map_with_a_volume_a_pair(scans, fit):
    scans.write("first")
    scans.write("second", scans.tensors[:, :, ::-1][..., *scans.UPPER])
    paths = {name: [f"{name}/sub-{k}_tensor.nii.gz" for k in scans.ids] for name in ("first", "second")}
    scans.table.assign(**paths).to_csv("subjects.csv", index=False)
    fit(
        "subjects.csv:first,second", "subjects.csv:first", "--components", 2, "--permutations", 0, report=True
    )
    first, second = (nibabel.load(f"riemcca-fit/x{k}_weights.nii.gz").get_fdata() for k in (1, 2))
    assert first.shape == (*scans.SHAPE, 2)
    assert np.unravel_index(first[..., 0].argmax(), scans.SHAPE) == scans.ACTIVE
    assert second == pytest.approx(first[:, ::-1], abs=1e-6)


def test_tensors_against_warps(scans, fit):
    stretch = 0.1 * scans.score[:, None, None, None, None] * np.moveaxis(np.indices(scans.SHAPE), 0, -1)
    noise = np.random.default_rng(0).normal(0, 0.02, stretch.shape)
    warps = scans.write("warps", (stretch + noise)[..., None, :], "warp", intent=1006)
    summary = fit(scans.write(), warps, "--permutations", 99)
    assert [view["kind"] for view in summary["views"].values()] == ["tensors", "warps"]
    assert summary["held_out_correlations"][0] > 0.8 and summary["p_values"] == [0.01]


def test_a_subject_with_unreoriented_tensors_is_flagged(scans, fit):
    scans.tensors[:, *scans.ACTIVE] /= np.exp(scans.score)[:, None, None]
    scans.tensors[5] = scans.tensors[5, ..., ::-1, ::-1]
    (outlier,) = fit(scans.write(), "scores.csv", "--permutations", 0)["views"]["X"]["outliers"]
    assert outlier["sample"] == "05" and outlier["where"].endswith("sub-05_tensor.nii.gz")
