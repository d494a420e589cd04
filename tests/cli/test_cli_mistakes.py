import sys
from pathlib import Path

import numpy as np
import pytest

PAIR = "study.csv:a,b", "study.csv:c,d"
VICTIM = str(Path("dti/sub-05_tensor.nii.gz"))


@pytest.mark.parametrize(
    "spoil, words",
    [
        (lambda scans: scans.save(VICTIM, np.ones((3, 3, 3, 6))), "not on the grid"),
        (lambda scans: scans.save(VICTIM, scans.tensors[5][..., *scans.UPPER], affine=np.eye(4)), "affines"),
        (lambda _: Path(VICTIM).write_bytes(Path(VICTIM).read_bytes()[:-200]), "cut off"),
        (lambda scans: scans.save(VICTIM, np.ones((4, 4, 4, 3)), intent=2007), "coefficients"),
    ],
    ids=["shape", "affine", "cut off", "spline"],
)
def test_a_bad_image_is_named(scans, refused, spoil, words):
    glob = scans.write()
    spoil(scans)
    message = refused("fit", glob, "scores.csv")
    assert VICTIM in message and words in message


def test_a_bad_tensor_is_named_by_subject_file_and_voxel(scans, refused):
    scans.tensors[5, 1, 2, 3] *= -1
    scans.write()
    scans.tensors[5, 1, 2, 3] *= -1
    scans.write("good")
    paths = {name: [f"{name}/sub-{k}_tensor.nii.gz" for k in scans.ids] for name in ("good", "dti")}
    scans.table.assign(**paths)[::-1].to_csv("subjects.csv", index=False)
    message = refused("fit", "scores.csv", "subjects.csv:good,dti", "--floor", 0)
    assert f"Y (id 05 of {VICTIM}, dti voxel (1, 2, 3)) is not positive definite" in message
    assert not Path("riemcca-fit").exists()


def test_an_empty_mask_is_named(scans, refused):
    scans.save("blank.nii.gz", np.zeros(scans.SHAPE))
    assert "blank.nii.gz is empty" in refused("fit", scans.write(), "scores.csv", "--mask", "blank.nii.gz")


def test_a_repeated_id_is_named(table, refused):
    table.replace({"id": {"008": "007"}}).to_csv("twice.csv", index=False)
    assert "twice.csv: the id '007' is repeated" in refused("fit", "twice.csv:a", "study.csv:c")


def test_an_unknown_quaternion_order_names_the_flag(refused):
    np.savetxt("poses.csv", [[k, 0, 0, 0, 0.5, 0.5, 0.5, 0.5] for k in range(9)], delimiter=",")
    message = refused("fit", "poses.csv", "poses.csv")
    assert "poses.csv can't be known" in message and "Set --quaternion to" in message


def test_a_missing_library_names_its_extra(scans, refused, monkeypatch):
    glob = scans.write()
    monkeypatch.setitem(sys.modules, "nibabel", None)
    monkeypatch.setitem(sys.modules, "mujoco", None)
    assert "riemcca[images]" in refused("fit", glob, "scores.csv")
    assert "riemcca[images]" in refused("demo", "tensors")
    assert "riemcca[hand]" in refused("demo", "hand")


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("fit absent.npy study.csv:c", "no file absent.npy"),
        ("fit study.csv:e study.csv:c", "study.csv has no column 'e'"),
        ("fit study.csv:a", "Give a second view"),
        ("fit sub-1.nii sub-2.nii sub-3.nii study.csv", "Put a glob in quotes"),
        ("fit study.csv:a study.csv:c --components 2", "Use --components 1 or fewer"),
        ("fit study.csv:a,b study.csv:c --method icca", "--method icca measures distances"),
        ("fit study.csv:a study.csv:c --frames 6:", "--frames is for motion"),
        ("fit study.csv:a study.csv:c --y-id=", "--pair-by to row"),
        ("fit study.csv:a study.csv:c --time-series", "Add --permutations 0"),
        ("fit study.csv:a study.csv:c --independent --gap 3", "are for time series"),
        ("fit study.csv:a study.csv:c --time-series --blocks study.csv:site", "--blocks can't apply"),
        ("fit study.csv:a study.csv:c --out study.csv", "can't be written to study.csv"),
        ("compare study.csv:a study.csv:c --methods alm,best", "not 'best'"),
        ("apply absent.npz study.csv:a", "absent.npz: No such file"),
        ("apply study.csv study.csv:a", "study.csv is not a riemcca model"),
    ],
)
def test_a_mistake_gets_one_plain_line(table, refused, arguments, words):
    assert words in refused(*arguments.split())


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_run_that_fails_at_its_last_step_leaves_the_earlier_results(table, run, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    run("fit", *PAIR)
    before = contents("riemcca-fit")
    monkeypatch.setattr("riemcca.cli.fit.write_report", full_disk)
    assert "No space left" in run("fit", *PAIR, "--components", 2, code=2, report=True).stderr
    assert contents("riemcca-fit") == before


def test_a_file_in_the_way_is_refused_before_any_fitting(table, refused, monkeypatch):
    Path("scores.csv").write_text("mine")
    monkeypatch.setattr("riemcca.cli.fit.analyse", lambda *_: pytest.fail("It should not get this far."))
    assert "scores.csv is not an earlier result" in refused("fit", *PAIR, "--out", ".")
    assert Path("scores.csv").read_text() == "mine"
