import csv
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from riemcca.io import read_view, replace_results, write_csv


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".riemcca-fit.json")
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def run(folder, text, names=("a.csv", "b.csv"), error=None):
    with replace_results(folder) as new:
        for name in names:
            (new / name).parent.mkdir(exist_ok=True)
            (new / name).write_text(text)
        if error:
            raise error


def test_results_replace_only_earlier_results(tmp_path):
    run(tmp_path, "old", ["a.csv", "figures/stale.svg"])
    (tmp_path / "figures/mine.svg").write_text("mine")
    run(tmp_path, "new")
    expected = {"a.csv": "new", "b.csv": "new", "figures/mine.svg": "mine"}
    assert contents(tmp_path) == expected
    with pytest.raises(ValueError, match="mine.svg is not an earlier result"):
        run(tmp_path, "newer", ["a.csv", "figures/mine.svg"])
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, "newer", error=KeyboardInterrupt)
    assert contents(tmp_path) == expected


@pytest.mark.parametrize("failing", range(6))
def test_a_failed_move_restores_earlier_results(tmp_path, monkeypatch, failing):
    run(tmp_path, "old")
    move, calls = Path.replace, iter(range(99))

    def replace(source, target):
        if next(calls) == failing:
            raise PermissionError("open in another program")
        return move(source, target)

    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(PermissionError):
        run(tmp_path, "new")
    assert contents(tmp_path) == {"a.csv": "old", "b.csv": "old"}


def test_text_is_never_a_formula_and_reads_back(tmp_path):
    ids = ["=1+1", "-a", "@b", "007"]
    write_csv(path := tmp_path / "scores.csv", pd.DataFrame({"id": ids, "+gain": [-1.5, 2, 3, 0.1]}))
    rows = list(csv.reader(path.read_text().splitlines(), quoting=csv.QUOTE_NONNUMERIC))
    assert rows == [["id", "'+gain"], ["'=1+1", -1.5], ["'-a", 2], ["'@b", 3], ["007", 0.1]]
    assert (read_view(path).ids, read_view(path).names) == (tuple(ids), ("+gain",))


def test_optional_libraries_load_only_when_needed():
    code = "import sys, riemcca.io; print({'nibabel', 'h5py', 'pybvh', 'openpyxl'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    "module, name, extra",
    [
        ("nibabel", "a.nii", "images"),
        ("pybvh", "a.bvh", "motion"),
        ("openpyxl", "a.xlsx", "excel"),
        ("h5py", "a.mat", "matlab"),
    ],
)
def test_a_missing_library_names_its_extra(write, monkeypatch, module, name, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf"riemcca\[{extra}\]"):
        read_view(write(name, "MATLAB 7.3".ljust(124) + "\x00\x02IM"))
