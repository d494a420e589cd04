import numpy as np
import pytest

from riemcca.io import pair, read_confounds, read_groups, read_view


def test_ids_pair_whatever_their_order(write, tmp_path):
    for subject in ("007", "7", "010", "x"):
        (tmp_path / f"sub-{subject}").mkdir()
        np.save(tmp_path / f"sub-{subject}/sub-{subject}_scores.npy", [len(subject), 5.0])
    x = read_view(tmp_path / "sub-*/sub-*_scores.npy")
    y = read_view(write("y.csv", "participant_id,a\nsub-X,4\nsub-7,2\nsub-99,9\nsub-007,1\n"))
    paired = pair({"X": x, "Y": y, "groups": None})
    assert paired.labels == ("007", "7", "x")
    assert paired.views["X"].data[:, 0].tolist() == [3, 1, 1]
    assert paired.views["Y"].data[:, 0].tolist() == [1, 2, 4]
    assert paired.unpaired == {"X": ("010",), "Y": ("sub-99",)}


def test_a_glob_with_a_repeated_id_or_no_file_is_refused(write, tmp_path):
    write("sub-01.txt", "")
    write("01.txt", "")
    with pytest.raises(ValueError, match="repeated"):
        read_view(tmp_path / "*.txt")
    with pytest.raises(FileNotFoundError, match="No file matches"):
        read_view(tmp_path / "*.nii")


def test_rows_with_gaps_are_dropped_or_kept_for_filling(write):
    path = write("t.csv", "id,a,sex,family\np,1,F,1\nq,NA,M,1\nr,3,,2\ns,4,M,\nt,5,F,3\n")
    views = {
        "X": read_view(f"{path}:a"),
        "C": read_confounds(f"{path}:sex"),
        "G": read_groups(f"{path}:family"),
    }
    assert "missing values in rows 3" in views["X"].notes[-1]
    dropped = pair(views)
    assert dropped.incomplete == {"X": ("q",), "C": ("r",), "G": ("s",)}
    assert dropped.views["X"].data.tolist() == [[1], [5]]
    assert dropped.views["G"].data.tolist() == ["1", "3"]
    assert "--missing" in dropped.notes[1]
    assert pair(views, missing="median").labels == ("p", "q", "t")
    with pytest.raises(ValueError, match="t.csv has missing values at id q"):
        pair(views, missing="raise")


def test_rows_pair_only_where_nothing_else_can(write):
    plain, named = read_view(write("a.csv", "a\n2\n3\n")), read_view(write("b.csv", "id,b\nx,2\ny,3\n"))
    assert pair({"X": plain, "Y": plain}).views["Y"] is plain
    with pytest.raises(ValueError, match="a.csv has neither.*b.csv has ids"):
        pair({"X": plain, "Y": named})
    assert pair({"X": plain, "Y": named}, by="row").labels == ("1", "2")
    with pytest.raises(ValueError, match="a.csv has 2.*c.csv has 1"):
        pair({"X": plain, "Y": read_view(write("c.csv", "c\n2\n"))})
    with pytest.raises(ValueError, match="No id is common.*has x, y.*has z"):
        pair({"X": named, "Y": read_view(write("d.csv", "id,d\nz,2\n"))})


def test_times_pair_with_the_nearest_and_never_twice(write):
    slow = read_view(write("a.csv", "time,a\n0,2\n1,3\n1.02,4\n2,5\n3,6\n"))
    fast = read_view(write("b.csv", "time,b\n0.04,10\n0.3,20\n0.6,30\n1.015,40\n1.5,50\n2.2,60\n2.99,70\n"))
    x, y = pair({"X": slow, "Y": fast}, max_gap=0.05).views.values()
    assert np.hstack([x.data, y.data]).tolist() == [[2, 10], [4, 40], [6, 70]]
