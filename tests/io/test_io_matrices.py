import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from scipy.spatial.transform import Rotation

from riemcca.io import read_view

REGIONS = ["L hip", "R hip", "PCC", "mPFC"]


def correlations(n=5, d=4):
    return np.array([np.corrcoef(each) for each in np.random.default_rng(0).normal(size=(n, d, 30))])


def save_v73(path, **variables):
    """Lay variables out as MATLAB does: a 512-byte header, reversed axes, and references for cells."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            if not isinstance(value, list):
                file[name] = value.T
                continue
            cells = file.create_dataset(name, (len(value), 1), dtype=h5py.ref_dtype)
            for index, item in enumerate(value):
                text = isinstance(item, str)
                stored = np.array([list(map(ord, item))], dtype="u2") if text else item
                cell = file.create_dataset(f"#refs#/{name}{index}", data=stored.T)
                cell.attrs["MATLAB_class"] = np.bytes_("char" if text else "double")
                cells[index, 0] = cell.ref
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


STACKS = {
    "spd": correlations(),
    "spd with as many samples as rows": correlations(4),
    "spd field": correlations(6).reshape(3, 2, 4, 4),
    "rotation": Rotation.random(5, random_state=0).as_matrix(),
    "rotation with three samples": Rotation.random(3, random_state=0).as_matrix(),
}


@pytest.mark.parametrize("name", STACKS)
@pytest.mark.parametrize("form", ["npy", "npz", "v7.mat", "v73.mat"])
def test_a_stack_comes_back_samples_first(tmp_path, name, form):
    stack, path = STACKS[name], tmp_path / f"stack.{form}"
    matlab = stack.transpose(-2, -1, *range(stack.ndim - 3, -1, -1))
    {
        "npy": lambda: np.save(path, stack),
        "npz": lambda: np.savez(path, C=stack, rate=250),
        "v7.mat": lambda: savemat(path, {"C": matlab, "rate": 250}),
        "v73.mat": lambda: save_v73(path, C=matlab),
    }[form]()
    samples = read_view(path)
    assert samples.space == name.split()[0]
    np.testing.assert_array_equal(samples.data, stack)


def test_cells_structs_and_ids(tmp_path):
    stack, ids = correlations(3), ["007", "b", "c1"]
    cells = np.empty(3, dtype=object)
    cells[:] = list(stack)
    savemat(
        tmp_path / "a.mat", {"study": {"C": cells, "age": [1.0, 2, 3], "ids": np.array(ids, dtype=object)}}
    )
    save_v73(tmp_path / "b.mat", C=list(stack), ids=ids)
    for spec in ("a.mat:study.C", "b.mat"):
        samples = read_view(tmp_path / spec)
        assert samples.ids == tuple(ids)
        np.testing.assert_array_equal(samples.data, stack)
    assert read_view(tmp_path / "a.mat:study.age").data.tolist() == [[1], [2], [3]]
    with pytest.raises(ValueError, match=r"a.mat.*study.C.*study.age"):
        read_view(tmp_path / "a.mat")


def test_a_recipe_reads_one_new_matrix_and_refuses_another_size(tmp_path, saved):
    np.save(tmp_path / "fit.npy", stack := correlations())
    recipe = saved(read_view(tmp_path / "fit.npy").recipe)
    savemat(tmp_path / "new.mat", {"C": stack[0]})
    np.testing.assert_array_equal(read_view(tmp_path / "new.mat", **recipe).data, stack[:1])
    np.save(tmp_path / "other.npy", correlations(d=3))
    with pytest.raises(ValueError, match=r"other.npy.*\(3, 3\)"):
        read_view(tmp_path / "other.npy", **recipe)


def test_bad_stacks_are_explained(tmp_path):
    stack = correlations()
    stack[3, 0, 1] = stack[3, 1, 0] = np.nan
    np.save(tmp_path / "nan.npy", stack)
    np.save(tmp_path / "pickled.npy", np.array([{}, {}]))
    np.save(tmp_path / "quaternions.npy", Rotation.random(4, random_state=0).as_quat())
    savemat(cut := tmp_path / "cut.mat", {"C": stack})
    cut.write_bytes(cut.read_bytes()[:300])
    for name, message in {
        "nan.npy": "sample 3 holds NaN",
        "pickled.npy": "arrays of numbers",
        "quaternions.npy": "quaternion_wxyz",
        "cut.mat": "cut off",
    }.items():
        with pytest.raises(ValueError, match=f"{name}.*{message}"):
            read_view(tmp_path / name)


@pytest.mark.parametrize("labels", [REGIONS, ["11", "12", "17", "53"]])
@pytest.mark.parametrize(
    "style",
    [
        {},
        {"index": False, "sep": "\t"},
        {"sep": ";", "decimal": ","},
        {"index_label": "Node"},
        {"index_label": False},
    ],
)
def test_regions_are_matched_by_name(tmp_path, labels, style):
    stack = correlations(3)
    orders = [[0, 1, 2, 3], [3, 1, 0, 2], [2, 3, 0]]
    for index, order in enumerate(orders):
        pd.DataFrame(stack[index], labels, labels).iloc[order, order].to_csv(
            tmp_path / f"s{index}.csv", **style
        )
    samples = read_view(tmp_path / "s*.csv")
    assert samples.names == (labels[0], *labels[2:])
    assert f"{labels[1]} (not in {tmp_path / 's2.csv'})" in samples.notes[1]
    np.testing.assert_array_equal(samples.data, stack[:, [0, 2, 3]][:, :, [0, 2, 3]])


@pytest.mark.parametrize("suffix, save", [("txt", np.savetxt), ("npy", np.save)])
def test_an_empty_region_is_dropped_for_all_and_for_new_subjects(tmp_path, saved, suffix, save):
    stack = correlations(3)
    stack[1, 0] = stack[1, :, 0] = np.nan
    stack[2, 3] = stack[2, :, 3] = 0
    for index, matrix in enumerate(stack):
        save(tmp_path / f"s{index}.{suffix}", matrix)
    samples = read_view(tmp_path / f"s*.{suffix}")
    np.testing.assert_array_equal(samples.data, stack[:, 1:3, 1:3])
    recipe = saved(samples.recipe)
    np.testing.assert_array_equal(read_view(tmp_path / f"s0.{suffix}", **recipe).data, stack[:1, 1:3, 1:3])
    stack[0, 1] = stack[0, :, 1] = np.nan
    save(tmp_path / f"new.{suffix}", stack[0])
    with pytest.raises(ValueError, match="new.*lacks the region '2'"):
        read_view(tmp_path / f"new.{suffix}", **recipe)


@pytest.mark.parametrize(
    "values, diagonal, message",
    [
        ("correlation", 0, "zero or empty diagonal"),
        ("correlation", np.nan, "zero or empty diagonal"),
        ("fisher_z", np.inf, "looks like Fisher z"),
        ("fisher_z", 0, "looks like Fisher z"),
    ],
)
def test_a_lost_diagonal_is_named_and_restored_on_request(tmp_path, values, diagonal, message):
    matrix = np.array([[1, 0.9, 0.3], [0.9, 1, 0.2], [0.3, 0.2, 1]])
    stored = np.arctanh(matrix - np.eye(3)) if values == "fisher_z" else matrix.copy()
    np.fill_diagonal(stored, diagonal)
    pd.DataFrame(stored, REGIONS[:3], REGIONS[:3]).to_csv(tmp_path / "s1.csv")
    with pytest.raises(ValueError, match=f"s1.csv.*{message}"):
        read_view(tmp_path / "s*.csv")
    np.testing.assert_allclose(read_view(tmp_path / "s*.csv", values=values).data[0], matrix, rtol=1e-14)


@pytest.mark.parametrize(
    "text, message",
    [
        (",a,b,c\na,1,0.5,0.1\nb,0.5,1,0.2\n", "not a square matrix"),
        (",a,b\na,1,0.5\nb,0,1\n", "not symmetric"),
        (",a,a\na,1,0.5\na,0.5,1\n", "2 times"),
        (",a,b,c\na,1,,0.1\nb,,1,0.2\nc,0.1,0.2,1\n", "no finite value for a with b"),
    ],
)
def test_a_bad_connectome_is_explained(write, text, message):
    with pytest.raises(ValueError, match=f"s1.csv.*{message}"):
        read_view(write("s1.csv", text), kind="matrices")


def test_columns_of_matrices_make_a_field(tmp_path, write):
    stack = correlations(4)
    for index, matrix in enumerate(stack):
        np.save(tmp_path / f"{index}.npy", matrix)
    samples = read_view(write("subjects.csv", "id,alpha,beta\na,0.npy,1.npy\nb,2.npy,3.npy\n"))
    np.testing.assert_array_equal(samples.data, stack.reshape(2, 2, 4, 4))
    with pytest.raises(FileNotFoundError, match="row 2.*9.npy"):
        read_view(write("subjects.csv", "id,alpha\na,9.npy\n"))
