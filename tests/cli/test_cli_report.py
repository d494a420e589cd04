import html
import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

AWKWARD = ["<script>alert(1)</script>", "=1+1", r"$\frac{$ & 海馬", "{{ 7 * 7 }}"]
# Loads the report at two widths, and writes what it finds there into its own body.
PROBE = """<iframe src="riemcca-fit/report.html" width="340"></iframe>
<iframe src="riemcca-fit/report.html" width="1300"></iframe>
<script>onload = () => document.body.textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => ({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    drawn: [...page.images].map(image => image.naturalWidth > 0 && image.width > 250),
    columns: new Set([...page.images].map(image => image.getBoundingClientRect().left)).size,
    scripts: page.scripts.length,
    text: page.body.innerText,
  })))</script>"""


@pytest.fixture
def awkward(table, run):
    """The report of a study whose names look like markup, formulas and mathematics."""
    table = table.rename(columns=dict(zip("abcd", AWKWARD, strict=True)))
    table.loc[0, ["id", AWKWARD[0]]] = "@<b>$x^$\x1b[2J", 50
    table.to_csv("it's <i>.csv", index=False)
    arguments = ["fit", *(f"it's <i>.csv:{','.join(names)}" for names in (AWKWARD[:2], AWKWARD[2:]))]
    arguments += ["--groups", "it's <i>.csv:family", "--bootstrap", "20"]
    return arguments, run(*arguments, report=True)


def test_names_stay_text_everywhere(awkward):
    arguments, result = awkward
    page = Path("riemcca-fit/report.html").read_text(encoding="utf-8")
    assert not re.search("<(script|b|i)>", page) and all(name in html.unescape(page) for name in AWKWARD)
    assert shlex.split(html.unescape(re.search("<pre>(.*)</pre>", page)[1])) == ["riemcca", *arguments]
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)', page))
    svgs = Path("riemcca-fit/figures").glob("*.svg")
    drawn = {text for svg in svgs for text in ElementTree.parse(svg).getroot().itertext()}
    assert {*AWKWARD, "@<b>$x^$ [2J"} <= drawn
    assert pd.read_csv("riemcca-fit/loadings.csv")["factor"][1] == "'=1+1"
    assert pd.read_csv("riemcca-fit/scores.csv")["id"][0].startswith("'@")
    assert r"@<b>$x^$\x1b[2J" in result.stdout and not result.stderr


def test_the_page_fits_a_phone_and_a_desktop(request):
    if not (browser := next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)):
        pytest.skip("Chromium is not installed")
    request.getfixturevalue("awkward")
    probe = Path("probe.html").absolute()
    probe.write_text(PROBE)
    flags = [
        "--headless",
        "--no-sandbox",
        "--allow-file-access-from-files",
        "--disable-background-networking",
    ]
    flags += [f"--user-data-dir={probe.parent / 'profile'}", "--dump-dom"]
    dom = subprocess.run(
        [browser, *flags, probe.as_uri()], capture_output=True, check=True, timeout=60
    ).stdout
    narrow, wide = json.loads(html.unescape(re.search("<body>(.*)</body>", dom.decode(), re.S)[1]))
    for page in narrow, wide:
        assert (page["overflow"], page["scripts"], page["drawn"]) == (0, 0, [True] * 8)
        assert AWKWARD[0] in page["text"] and "999 permutations that kept groups whole" in page["text"]
    assert (narrow["columns"], wide["columns"]) == (1, 2)


def test_the_report_of_images_has_every_part_and_the_solver_s_warning(scans, run):
    flags = "--method alm --max-iter 1 --fast --floor 0.5"
    result = run("fit", scans.write(), "scores.csv", *flags.split(), report=True)
    warning = result.stderr.splitlines()[0].removeprefix("Warning: ")
    assert warning.startswith("'alm' stopped on pair 1") and "--max-iter" in warning
    text = " ".join(html.unescape(Path("riemcca-fit/report.html").read_text(encoding="utf-8")).split())
    for words in warning, "Raised eigenvalues", "24 samples", "augmented Lagrangian", np.__version__:
        assert words in text
    names = "scores_1 null_1 x_weights_1 x_loadings_1 x_tensors_1 y_loadings_1"
    names += " x_distances y_distances convergence"
    assert re.findall(r'<figure id="(\w+)"', text) == names.split()
    assert {path.stem for path in Path("riemcca-fit/figures").glob("*.svg")} == set(names.split())


def test_the_scatter_shows_out_of_fold_scores(run, monkeypatch):
    np.savez("noise.npz", **dict(zip("xy", np.random.default_rng(0).normal(size=(2, 50, 300)), strict=True)))
    drawn = []
    monkeypatch.setattr("riemcca.plotting.scores", lambda t, u, *_, **__: drawn.append(np.c_[t, u]))
    run("fit", "noise.npz:x", "noise.npz:y", "--permutations", 0, report=True)
    training = pd.read_csv("riemcca-fit/scores.csv")[["x_score_1", "y_score_1"]]
    assert training.corr().iloc[0, 1] > 0.9 and abs(np.corrcoef(drawn[0].T)[0, 1]) < 0.4


def test_connectomes_get_an_edge_matrix_with_their_regions(table, run):
    rng, regions = np.random.default_rng(0), ["V1", "V2", "M1", "S1"]
    for subject, value in zip(table["id"], table["a"], strict=True):
        signals = rng.normal(size=(4, 500))
        signals[2] += 0.3 * value * signals[1]
        pd.DataFrame(np.corrcoef(signals), regions, regions).to_csv(f"sub-{subject}.csv")
    run("fit", "sub-*.csv", "study.csv:a", "--permutations", 99, report=True)
    loadings = pd.read_csv("riemcca-fit/loadings.csv").query("view == 'X'")
    assert loadings["measure"][loadings["cross_loading"].abs().idxmax()] == "V2 ~ M1"
    assert set(regions) <= set(ElementTree.parse("riemcca-fit/figures/x_edges_1.svg").getroot().itertext())
