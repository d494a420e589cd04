import json

import nibabel
import numpy as np
import pytest
from scipy.linalg import polar
from scipy.spatial.transform import Rotation

from riemcca.io import read_image, read_view, write_map

LAYOUTS = {
    "upper": ([0, 0, 0, 1, 1, 2], [0, 1, 2, 1, 2, 2]),
    "lower": ([0, 1, 1, 2, 2, 2], [0, 0, 1, 0, 1, 2]),
    "diagonal": ([0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]),
}
REAL = [
    "dipy_upper",
    "dipy_lower_1005",
    "dipy_lower_4d",
    "ants_lower_1005",
    "mrtrix_order_voxel_axes",
    "mrtrix_world_axes",
    "fsl_upper_flipped",
    "unclipped_upper_masked",
    "mrtrix_order_stale_1005",
    "fsl_V1",
    "fsl_L1",
]


def tensors(n=3, shape=(4, 3, 2), spectrum=(3.0, 2.0, 1.0)):
    turns = Rotation.random(n * np.prod(shape), random_state=0).as_matrix().reshape(n, *shape, 3, 3)
    return turns * spectrum @ turns.mT


def store(write, study, order="upper", folder="study", **header):
    paths = [
        write(f"{folder}/sub-{i:02}_dti.nii.gz", each[..., *LAYOUTS[order]], **header)
        for i, each in enumerate(study)
    ]
    return paths[0].with_name("sub-*_dti.nii.gz")


def volume(samples):
    full = np.full((*samples.grid.shape, 3, 3), np.nan)
    full[samples.grid.mask] = samples.data[0]
    return full


@pytest.mark.parametrize("name", REAL)
def test_real_tensors_have_their_expected_values(data, name):
    expected = json.loads((data / "tensors/expected.json").read_text())
    samples = read_view(data / f"tensors/{name}.nii.gz", floor=0)
    assert samples.recipe.get("order") == expected["order"].get(f"{name}.nii.gz")
    key = {"mrtrix_world_axes": "world_ras", "unclipped_upper_masked": "unclipped_voxel_axes"}
    for voxel in expected["voxels"]:
        i, j, k = voxel["index"]
        found = volume(samples)[9 - i if "flipped" in name else i, j, k]
        np.testing.assert_allclose(found, voxel[key.get(name, "voxel_axes")], rtol=0, atol=expected["atol"])


@pytest.mark.parametrize("name, step", [("dipy_upper", 1), ("fsl_upper_flipped", -1)])
def test_fsl_axes_turn_into_world_axes(data, name, step):
    turned = volume(read_view(data / f"tensors/{name}.nii.gz", axes="fsl", floor=0))[::step]
    world = volume(read_view(data / "tensors/mrtrix_world_axes.nii.gz", floor=0))
    np.testing.assert_allclose(turned, world, rtol=0, atol=5e-9)


def test_the_floor_matches_an_eigendecomposition(data):
    path, mask = data / "tensors/unclipped_upper_masked.nii.gz", data / "tensors/mask.nii.gz"
    values, vectors = np.linalg.eigh(read_view(path, mask=mask, floor=0).data[0])
    floor = 0.01 * np.median(values)
    samples = read_view(path, mask=mask)
    assert samples.data.shape == (1, 922, 3, 3)
    np.testing.assert_allclose(
        samples.data[0], vectors * np.maximum(values, floor)[:, None] @ vectors.mT, rtol=0, atol=1e-15
    )
    assert f"in {(values[:, 0] < floor).sum()} tensors, 8 of them not positive" in " ".join(samples.notes)


@pytest.mark.parametrize("order", LAYOUTS)
@pytest.mark.parametrize("unit", [1e-9, 1e3])
def test_one_study_reads_alike_in_every_order_and_unit(write, order, unit):
    study = unit * tensors()
    samples = read_view(store(write, study, order))
    assert (samples.ids, samples.space, samples.kind) == (("00", "01", "02"), "spd", "tensors")
    np.testing.assert_allclose(samples.data, study.reshape(3, -1, 3, 3), rtol=1e-12)


def test_voxels_that_a_subject_lacks_are_dropped(write):
    study = tensors()
    study[0, 1, 1, 1], study[2, 3, 0, 0] = 0, np.nan
    pattern = store(write, study)
    samples = read_view(pattern)
    assert np.argwhere(~samples.grid.mask).tolist() == [[1, 1, 1], [3, 0, 0]]
    np.testing.assert_allclose(samples.data, study[:, samples.grid.mask], rtol=1e-12)
    masked = read_view(pattern, mask=write("mask.nii", np.ones((4, 3, 2))))
    assert "Dropped 2 voxels" in " ".join(masked.notes)


def test_a_recipe_fixes_the_voxels_and_the_floor(write, saved):
    study = tensors()
    study[0, 0, 0, 0] = 0
    recipe = saved(read_view(store(write, study)).recipe)
    new = 10 * tensors(1)
    new[0, 0, 0, 1] = np.diag([30, 20, -1])
    pattern = store(write, new, folder="new")
    new[0, 0, 0, 1, 2, 2] = 0.02  # A hundredth of the first study's median eigenvalue, not of this one's.
    expected = new.reshape(-1, 3, 3)[1:]
    np.testing.assert_allclose(read_view(pattern, **recipe).data[0], expected, atol=1e-12)
    np.testing.assert_allclose(
        read_image(pattern.with_name("sub-00_dti.nii.gz"), **recipe), expected, atol=1e-12
    )
    new[0, 2, 2, 1] = 0
    with pytest.raises(ValueError, match=r"sub-00_dti.* 1 of the model's 23 voxels"):
        read_view(store(write, new, folder="new"), **recipe)
    with pytest.raises(ValueError, match="not in upper order"):
        read_view(store(write, tensors(1), "diagonal", folder="new"), **recipe)


def test_columns_of_paths_make_a_field_with_a_floor_each(write):
    study = tensors()
    store(write, study, folder="a")
    store(write, 100 * study, folder="b")
    rows = "".join(f"s{i},a/sub-0{i}_dti.nii.gz,b\\sub-0{i}_dti.nii.gz\n" for i in (2, 0))
    table = write("subjects.csv", f"id,before,after\n{rows}s1,a/sub-01_dti.nii.gz,\n")
    samples = read_view(f"{table}:before,after")
    assert (samples.ids, samples.fields) == (("s2", "s0"), ("before", "after"))
    assert samples.notes[-1].endswith(": s1.")
    flat = study[[2, 0]].reshape(2, -1, 3, 3)
    np.testing.assert_allclose(samples.data, np.hstack([flat, 100 * flat]), rtol=1e-12)
    assert samples.recipe["floor_values"] == pytest.approx([0.02, 2])
    streamed = read_image(table.parent / "b/sub-02_dti.nii.gz", field=1, **samples.recipe)
    np.testing.assert_array_equal(streamed, samples.data[0, 24:])


@pytest.mark.parametrize(
    "name, warp",
    [
        ("ants_1007", None),
        ("ras_1006", None),
        ("fnirt_2006_relative", None),
        ("fnirt_2006_absolute", None),
        ("mrtrix_displacement", "displacement"),
        ("mrtrix_deformation", "deformation"),
    ],
)
def test_real_warps_have_their_expected_values(data, name, warp):
    expected = json.loads((data / "warps/expected.json").read_text())["sqrt_JtJ"]
    samples = read_view(data / f"warps/affine_{name}.nii.gz", warp=warp)
    assert (samples.kind, samples.data.shape) == ("warps", (1, 1320, 3, 3))
    assert np.abs(samples.data - expected).max() < 2e-6


def test_a_syn_warp_has_the_determinant_that_ants_gives(data):
    ours = np.linalg.det(volume(read_view(data / "warps/syn_ants_1007.nii.gz")))
    theirs = nibabel.load(data / "warps/syn_ants_jacdet.nii.gz").get_fdata()
    assert np.abs(ours - theirs)[2:-2, 2:-2, 2:-2].max() < 1e-6


@pytest.mark.parametrize("stretches", [(1, 1, 1), (2, 2, 0.5), (1, 1 + 1e-9, 3), (4, 0.9, 0.1)])
def test_the_deformation_tensor_is_the_polar_factor(write, stretches):
    left, right = Rotation.random(2, random_state=1).as_matrix()
    jacobian = left * stretches @ right
    positions = np.moveaxis(np.indices((5, 5, 5)), 0, -1) @ jacobian.T
    samples = read_view(write("warp.nii", positions), warp="deformation")
    assert np.abs(samples.data - polar(jacobian)[1]).max() < 1e-12


def test_folds_and_a_misnamed_kind_are_reported(write, data):
    field = np.zeros((3, 3, 3, 1, 3))
    field[0, 1, 1, 0, 0] = 1.5  # Slopes of -1.5 at the edge and -0.75 next to it.
    assert "in 1 voxels" in read_view(write("fold.nii", field, intent=1006)).notes[-1]
    misnamed = read_view(data / "warps/affine_mrtrix_deformation.nii.gz", warp="displacement")
    jacobian = json.loads((data / "warps/expected.json").read_text())["J"]
    assert f"scales volumes by {np.linalg.det(np.eye(3) + jacobian):.3g};" in misnamed.notes[-1]


@pytest.mark.parametrize(
    "array, header, message",
    [
        (np.ones((4, 3, 3, 6)), {}, "not on the grid.*shape"),
        (np.ones((4, 3, 2, 6)), {"affine": np.diag([1, 1, 2.0, 1])}, "not on the grid.*affines"),
        (np.zeros((4, 3, 2, 6)), {}, "zero or NaN"),
        (-np.ones((4, 3, 2, 6)), {}, "no clear order"),
        (tensors(1)[0][..., *LAYOUTS["lower"]], {}, r"\(lower\), but"),
        (np.ones((4, 3, 2)), {}, "neither tensors nor a warp"),
        (np.ones((4, 3, 2, 3)), {}, "does not say what kind"),
        (np.ones((2, 2, 2, 3)), {"intent": 2007}, "cubic spline coefficients"),
    ],
)
def test_a_bad_subject_is_named(write, array, header, message):
    pattern = store(write, tensors())
    write("study/sub-09_dti.nii.gz", array, **header)
    with pytest.raises(ValueError, match=f"sub-09_dti.*{message}"):
        read_view(pattern)


@pytest.mark.parametrize("name", ["cut.nii", "cut.nii.gz"])
@pytest.mark.parametrize("length", [0, 100, 700])
def test_a_cut_off_image_is_named(write, name, length):
    path = write(name, tensors(1)[0][..., *LAYOUTS["upper"]])
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(ValueError, match="cut.nii.*cut off"):
        read_view(path)


def test_an_empty_or_missing_mask_is_named(write):
    pattern = store(write, tensors())
    with pytest.raises(ValueError, match="mask.nii is empty"):
        read_view(pattern, mask=write("mask.nii", np.zeros((4, 3, 2))))
    with pytest.raises(FileNotFoundError, match="absent.nii"):
        read_view(pattern, mask="absent.nii")


def test_maps_land_on_the_right_voxels(data, tmp_path):
    source = nibabel.load(data / "tensors/dipy_upper.nii.gz")
    mask = nibabel.load(data / "tensors/mask.nii.gz")
    samples = read_view(source.get_filename(), mask=mask.get_filename(), floor=0)
    write_map(tmp_path / "xy.nii.gz", samples.data[0, :, 0, 1], samples.grid)
    written = nibabel.load(tmp_path / "xy.nii.gz")
    np.testing.assert_array_equal(written.affine, source.affine)
    np.testing.assert_array_equal(written.get_fdata(), source.get_fdata()[..., 1] * mask.get_fdata())
    write_map(tmp_path / "tensors.nii", samples.data[0], samples.grid)
    standard = nibabel.load(data / "tensors/dipy_lower_1005.nii.gz").get_fdata()
    inside = samples.grid.mask
    np.testing.assert_allclose(
        nibabel.load(tmp_path / "tensors.nii").get_fdata()[inside], standard[inside], atol=5e-9
    )
    with pytest.raises(ValueError, match="922 voxels"):
        write_map(tmp_path / "short.nii", np.ones(5), samples.grid)
