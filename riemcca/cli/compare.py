"""``riemcca compare``."""

import json
from functools import partial
from pathlib import Path

from .. import io, plotting
from ..inference.comparison import compare
from ..report import Picture, comparison_table, write_report
from .flags import Flags, model_parameters
from .listing import say_study
from .messages import resampling_warnings, translated
from .plan import plan_for
from .study import is_own_future, read_pair
from .summary import summarise_study, write_summary
from .terminal import say, say_notes, say_table, say_warnings


def run(flags: Flags) -> None:
    study, out = read_pair(flags), Path(flags["out"]).expanduser()
    say_study(study, flags["dry_run"])
    if flags["dry_run"]:
        return
    with io.replace_results(out, "compare", ["summary.json", "report.html"]) as folder:
        with translated(study) as warnings:
            plan, (X, Y) = plan_for(study, flags), study.arrays
            table = compare(
                X,
                Y,
                flags["methods"],
                confounds=study.data("confounds"),
                lag=study.lag if is_own_future(flags) else None,
                n_components=flags["components"],
                verbose=flags["progress"],
                **plan.validation | study.spaces | model_parameters(flags),
            )
        rows = table.reset_index()
        for row in rows.itertuples():
            warnings += resampling_warnings(f"the folds of {row.method}", row.n_unconverged, row.n_unseen)
        summary = {"methods": json.loads(rows.to_json(orient="records", double_precision=15))}
        summary |= summarise_study(study, flags, plan, warnings)
        caption = "Mean correlation over the pairs and the folds. Lines are the folds' standard deviation."
        picture = Picture("methods", caption, partial(plotting.methods, table), height=1 + 0.45 * len(table))
        io.write_csv(folder / "comparison.csv", rows)
        write_summary(folder, summary)
        write_report(folder, "compare", summary, {"methods": [picture]})
    say_notes(plan.notes)
    say_warnings(warnings)
    say_table(comparison_table(summary))
    say(f"Means over {plan.describe()}. An error of 1 is that of predicting the mean of Y.")
    say(f"Report: {out / 'report.html'}")
