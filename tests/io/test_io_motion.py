import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from riemcca.io import pair, read_view

# A turn about z whose half-angle has cosine 0.8, then a move to (1, 2, 3).
POSE = [[0.28, -0.96, 0, 1], [0.96, 0.28, 0, 2], [0, 0, 1, 3], [0, 0, 0, 1]]
EUROC = "#timestamp, p_RS_R_x [m], p_RS_R_y [m], p_RS_R_z [m], q_RS_w [], q_RS_x [], q_RS_y [], q_RS_z []\n"


@pytest.mark.parametrize(
    "text, time",
    [
        ("5.5 1 2 3 0 0 0.6 0.8\n", 5.5),
        ("# a comment, with commas\n# timestamp tx ty tz qx qy qz qw\r\n5,5 1 2 3 0 0 -0,6 -0,8\r\n", 5.5),
        ("# t x y z qw qx qy qz\n5.5 1 2 3 0.8 0 0 0.6\n", 5.5),
        ("time;x;y;z;QW;QX;QY;QZ\n5,5;1;2;3;0,8;0;0;0,6\n", 5.5),
        (EUROC + "1403636579500000000,1,2,3,0.8,0,0,0.6\n", 1403636579.5),
        ("1403636579500000000,1,2,3,0.8,0,0,0.6" + ",0" * 9, 1403636579.5),
        ("0.28 -0.96 0 1 0.96 0.28 0 2 0 0 1 3\n", None),
    ],
)
def test_every_format_gives_the_pose(write, text, time):
    samples = read_view(write("run.txt", text))
    assert (samples.kind, samples.space) == ("trajectory", "pose")
    np.testing.assert_allclose(samples.data, [POSE], atol=1e-14)
    assert samples.times is None if time is None else abs(samples.times[0] - time) < 1e-6


@pytest.mark.parametrize(
    "header, separator", [("", ","), ("t,x,y,z,q0,q1,q2,q3\n", ","), ("# t,x,y,z,q0,q1,q2,q3\n", " ")]
)
def test_an_unknown_quaternion_order_is_asked_for(write, header, separator):
    path = write("run.csv", f"{header}5.5,1,2,3,0.8,0,0,0.6\n".replace(",", separator))
    with pytest.raises(ValueError, match="run.csv can't be known"):
        read_view(path)
    np.testing.assert_allclose(read_view(path, quaternion="wxyz").data, [POSE], atol=1e-14)
    assert read_view(path, quaternion="wxyz", part="position").data.tolist() == [[1, 2, 3]]


@pytest.mark.parametrize("last, message", [("9 1 2 3 0", "cut off"), ("9 1 2 3 0 0 0 0", "unit length")])
def test_a_bad_pose_is_named(write, last, message):
    rows = "".join(f"{time} 1 2 3 0 0 0.6 0.8\n" for time in range(3))
    with pytest.raises(ValueError, match=f"run.txt, row 4.*{message}"):
        read_view(write("run.txt", rows + last))


@pytest.mark.parametrize(
    "truth, estimate, count",
    [
        ("freiburg1_xyz-groundtruth", "freiburg1_xyz-rgbdslam", 785),
        ("fr2_desk_groundtruth", "fr2_desk_ORB", 2174),
    ],
)
def test_real_trajectories_pair_by_time(data, truth, estimate, count):
    paths = {"X": data / f"trajectories/{truth}.txt", "Y": data / f"trajectories/{estimate}.txt"}
    paired = pair({name: read_view(path) for name, path in paths.items()})
    x, y = paired.views.values()
    assert (paired.by, len(x), len(y)) == ("time", count, count)
    rows = np.loadtxt(paths["X"])
    nearest = rows[[np.abs(rows[:, 0] - time).argmin() for time in y.times[::50]]]
    np.testing.assert_array_equal(x.data[::50, :3, 3], nearest[:, 1:4])


def test_salsa_has_the_rotations_that_scipy_gives(data, saved):
    path = data / "motion/salsa_12_a.bvh"
    channels = np.loadtxt(path.read_text().partition("Frame Time")[2].splitlines()[1:])[6:]
    samples = read_view(path, frames="6:")
    assert (samples.space, samples.data.shape) == ("rotation", (1685, 17, 3, 3))
    assert samples.names[:2] == ("hip", "abdomen")
    for joint, order in enumerate(["ZYX", "ZXY"]):
        expected = Rotation.from_euler(order, channels[:, 3 + 3 * joint : 6 + 3 * joint], degrees=True)
        np.testing.assert_allclose(samples.data[:, joint], expected.as_matrix(), atol=1e-14)

    mixed = read_view(path, frames="6:", joints="ABDOMEN,head", root_position=True)
    assert [space for space, _ in mixed.data] == ["rotation", "euclidean"]
    np.testing.assert_array_equal(mixed.data[1][1], channels[:, :3])
    partner = read_view(data / "motion/salsa_12_b.bvh", **saved(mixed.recipe))
    assert partner.names == ("abdomen", "head", "hip x", "hip y", "hip z")
    assert "T-pose" in partner.notes[-1]
    paired = pair({"X": mixed, "Y": partner})
    np.testing.assert_array_equal(paired.views["Y"].data[1][1], partner.data[1][1][6:])


@pytest.mark.parametrize(
    "header", ["t,qx,qy,qz,qw,x,y,z", "x,y,z,t,qx,qy,qz,qw", "x,y,z,qx,qy,qz,qw,t", "qz,qy,qx,qw,z,y,x,t"]
)
def test_columns_in_another_order_are_not_misread(write, header):
    with pytest.raises(ValueError, match="run.csv is not laid out as a trajectory"):
        read_view(write("run.csv", f"{header}\n1,2,3,4,0,0,0.6,0.8\n"))


def test_an_upper_case_suffix_is_read(data, write):
    assert len(read_view(write("A.BVH", (data / "motion/salsa_12_a.bvh").read_text()))) == 1691


def test_bad_motion_is_explained(data, write):
    path = data / "motion/salsa_12_a.bvh"
    with pytest.raises(ValueError, match="cut.bvh.*cut off"):
        read_view(write("cut.bvh", path.read_text()[:50_000]))
    with pytest.raises(ValueError, match="none of the 1691 frames"):
        read_view(path, frames="2000:")
    with pytest.raises(ValueError, match="no joint 'tail'"):
        read_view(path, joints=["tail"])
