import numpy as np
import openpyxl
import pytest
from scipy.linalg import subspace_angles

from riemcca.io import pair, read_confounds, read_groups, read_view

CLEAN = "id,a,b\n007,1.5,-2\n010,1234.25,4\n3,0.125,6\n"
VALUES = [[1.5, -2], [1234.25, 4], [0.125, 6]]
SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "quoted thousands": CLEAN.replace("1234.25", '"1,234.25"'),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "title": "Scores, second wave\n\n" + CLEAN,
    "padded title": "Scores;;\n;;\n" + CLEAN.replace(",", ";"),
    "comment": "# by site, sex, age\n" + CLEAN,
    "commented header": "# " + CLEAN,
    "capitals": CLEAN.upper(),
    "empty columns": "".join(f",{line},\n" for line in CLEAN.split()),
    "total": CLEAN + "Total,1235.875,8\n",
    "minus": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("selection", ["", ":a,b"])
def test_a_table_reads_alike_however_it_was_saved(write, form, selection):
    samples = read_view(f"{write('t.csv', SAVED[form])}{selection}")
    assert (samples.ids, samples.space) == (("007", "010", "3"), "euclidean")
    assert samples.data.tolist() == VALUES


def test_a_workbook_reads_like_text(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Scores"], [], ["id", "a", "b"], ["007", *VALUES[0]], ["010", *VALUES[1]], [3, *VALUES[2]]]:
        book.active.append(row)
    book.save(path := tmp_path / "t.xlsx")
    assert (read_view(path).ids, read_view(path).data.tolist()) == (("007", "010", "3"), VALUES)
    book.create_sheet("Other").append([1, 2])
    book.save(path)
    with pytest.raises(ValueError, match="Sheet, Other"):
        read_view(path)
    assert read_view(path, sheet="Sheet").data.tolist() == VALUES


def test_life_cycle_savings_gives_the_correlations_of_r(data):
    path = data / "tables/LifeCycleSavings.csv"
    paired = pair({"X": read_view(f"{path}:pop15,pop75"), "Y": read_view(f"{path}:sr,dpi,ddpi")})
    x, y = (view.data - view.data.mean(axis=0) for view in paired.views.values())
    np.testing.assert_allclose(np.cos(subspace_angles(x, y)), [0.3652761515, 0.8247966112], atol=1e-10)
    assert paired.labels[0] == "Australia"


def test_a_table_without_ids_or_header(data, write):
    path = data / "tables/fmri_timeseries.csv"
    samples = read_view(path)
    assert samples.ids is None
    np.testing.assert_array_equal(samples.data, np.loadtxt(path, delimiter=",", skiprows=1))
    assert read_view(write("t.txt", "1.5 2\n3 4\n")).data.tolist() == [[1.5, 2], [3, 4]]
    assert read_view(write("t.csv", "score\n1,5\n2,5\n"), separator=";").data.tolist() == [[1.5], [2.5]]


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "empty"),
        ("id,a\n", "no rows"),
        ("id,a\n1,2\nsub-1,3\n", "'sub-1' is repeated .row 2 and row 3"),
        ("id,a\n1,2\n,3\n", "row 3: the id is missing"),
        ("id,a\n1,2\n\n2,4o\n", "row 4, column 'a': '4o'"),
        ("id,a\n1,1_2\n", "'1_2' is not a number"),
        ("id,a\n1,inf\n", "row 2.*infinite"),
        ("id;a\n1;1,234\n2;2,500\n", "row 2.*decimals or thousands"),
        ("id,a\nx,1,5\ny,2,5\n", "row 2: 3 cells"),
        ("score\n1,5\n2,5\n3,5\n", "row 2: 2 cells"),
        ("id,a,a\n1,2,3\n", "distinct names"),
        ("s1,1.5,2.5\ns2,3.5,1\n", "header or data"),
        ("id,p,q\n1,0.6,0.8\n2,0.8,-0.6\n", "unit length"),
    ],
)
def test_a_bad_table_is_explained(write, text, message):
    with pytest.raises(ValueError, match=f"t.csv.*{message}"):
        read_view(write("t.csv", text))


def test_options_settle_what_a_file_cannot(write, tmp_path):
    path = write("t.csv", "id;a\n1;1,234\n")
    assert [read_view(path, decimal=mark).data.item() for mark in ",."] == [1.234, 1234]
    path.write_bytes("id,a\nJosé,1\n".encode("cp1252"))
    with pytest.raises(ValueError, match="encoding"):
        read_view(path)
    assert read_view(path, encoding="cp1252").ids == ("José",)
    with pytest.raises(ValueError, match="no option 'colour'"):
        read_view(path, colour=1)
    with pytest.raises(FileNotFoundError, match="absent.csv"):
        read_view(tmp_path / "absent.csv:a")


def test_column_names_give_the_order_of_quaternions(write):
    path = write("t.csv", "qx,qy,qz,qw\n0.6,0,0,0.8\n")
    assert read_view(path).space == "quaternion_xyzw"
    assert read_view(f"{path}:qw,qx,qy,qz").space == "quaternion_wxyz"


def test_a_recipe_keeps_the_columns_in_order(write, saved):
    recipe = saved(read_view(f"{write('t.csv', CLEAN)}:b,a").recipe)
    new = write("new.csv", "a,extra,b\n1,2,3\n")
    assert (
        read_view(new, **recipe).data.tolist() == read_view(f"{new}:a,b", **recipe).data.tolist() == [[3, 1]]
    )
    with pytest.raises(ValueError, match="Name 2, for b, a"):
        read_view(f"{new}:a", **recipe)


def test_a_recipe_keeps_the_id_column(write, saved):
    recipe = saved(read_view(write("t.csv", "a,code\n2,11\n"), id="code").recipe)
    assert read_view(write("new.csv", "code,a\n012,3\n"), **recipe).ids == ("012",)


def test_confounds_keep_text_and_groups_join_columns(write, saved):
    path = write("t.csv", "id;age;drug;site\na;30,5;None;X\nb;.;Lithium;1\nc;41;none;Y\nd;20;NA;x\n")
    confounds = read_confounds(f"{path}:age,drug,site")
    np.testing.assert_array_equal(confounds.data["age"], [30.5, np.nan, 41, 20])
    assert confounds.data["drug"].fillna("gap").tolist() == ["None", "Lithium", "None", "gap"]
    new = read_confounds(write("new.csv", "id,site,age,drug\ne,1,50,None\n"), **saved(confounds.recipe))
    assert new.data.to_numpy().tolist() == [[50, "None", "1"]]
    assert read_groups(f"{path}:site,drug").data.tolist() == ["X / None", "1 / Lithium", "Y / None", None]
    with pytest.raises(ValueError, match="row 4.*'4l'"):
        read_confounds(write("typo.csv", "id,age\na,30\nb,35\nc,4l\n"))
