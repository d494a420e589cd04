"""``riemcca fit``."""

from pathlib import Path

from .. import io
from ..report import correlation_table, write_report
from .analysis import analyse
from .flags import Flags
from .listing import say_study
from .pictures import pictures
from .results import write_results
from .scores import outlier_notes
from .study import read_pair
from .summary import summarise_fit, write_summary
from .terminal import say, say_notes, say_table, say_warnings


def run(flags: Flags) -> None:
    study, out = read_pair(flags), Path(flags["out"]).expanduser()
    say_study(study, flags["dry_run"])
    if flags["dry_run"]:
        return
    with io.replace_results(out, "fit", ["model.npz", "scores.csv", "summary.json", "report.html"]) as folder:
        analysis = analyse(study, flags)
        summary = summarise_fit(analysis, flags)
        write_results(folder, analysis)
        write_summary(folder, summary)
        write_report(folder, "fit", summary, pictures(analysis))
    say_notes([*analysis.plan.notes, *outlier_notes(study, analysis.scores)])
    say_warnings(analysis.warnings)
    say_table(correlation_table(summary))
    tested = f"; p from {len(analysis.test.null):,} {analysis.test.scheme}" if analysis.test else ""
    say(f"{flags['method']} on {len(study):,} samples; held out in {analysis.plan.describe()}{tested}.")
    say(f"Report: {out / 'report.html'}")
