"""``riemcca apply``."""

from pathlib import Path

from .. import io
from ..estimator import RiemannianCCA
from ..solvers.base import correlation
from ..storage import load
from .flags import Flags
from .listing import say_study
from .messages import translated
from .scores import outlier_notes, score, score_table
from .study import read_study
from .summary import summarise_study, write_summary
from .terminal import say, say_notes, say_table, say_warnings

FEWEST_TO_CORRELATE = 3


def run(flags: Flags) -> None:
    path, out = Path(flags["model"]).expanduser(), Path(flags["out"]).expanduser()
    model = load(path / "model.npz" if path.is_dir() else path)
    model.set_params(n_jobs=flags["jobs"], verbose=flags["progress"])
    _check_confounds(model, path, flags["confounds"])
    fixed = {
        "lag": model.metadata_.get("lag") if flags["y"] else None,
        "missing": "median" if model.missing == "median" else "drop",
    }
    study = read_study({**flags, **fixed}, model.metadata_.get("recipes", {}))
    say_study(study, flags["dry_run"])
    if flags["dry_run"]:
        return
    with translated(study) as warnings:
        scores = score(model, study, model.metadata_.get("rulers", {}))
    paired = "Y" in scores and len(study) >= FEWEST_TO_CORRELATE
    found = correlation(scores["X"].values, scores["Y"].values).tolist() if paired else None
    summary = {
        "method": model.method,
        "correlations": found,
        "training_correlations": model.correlations_.tolist(),
    }
    with io.replace_results(out, "apply") as folder:
        io.write_csv(folder / "scores.csv", score_table(study, scores))
        write_summary(folder, summary | summarise_study(study, flags, None, warnings))
    say_notes(outlier_notes(study, scores))
    say_warnings(warnings)
    if found:
        pairs = enumerate(zip(model.correlations_, found, strict=True), 1)
        say_table(
            [["pair", "training", "these samples"], *([k, f"{a:.4f}", f"{b:.4f}"] for k, (a, b) in pairs)]
        )
    say(f"Scores: {out / 'scores.csv'}")


def _check_confounds(model: RiemannianCCA, path: Path, given: str | None) -> None:
    design = model._state.design
    if design and not given:
        raise ValueError(
            f"{path} was fitted with confounds. Give them for these samples too, as in "
            f"--confounds subjects.csv:{','.join(design.names)}."
        )
    if given and not design:
        raise ValueError(
            f"{path} was fitted without confounds. Leave out --confounds, or fit again with them."
        )
