"""Telling the user what was read."""

from .messages import with_flags
from .study import Study, View
from .terminal import say, say_notes, say_table

MOST_TIMES = 10  # Ids are all listed, since each can be wrong by itself.


def say_study(study: Study, dry_run: bool) -> None:
    say_notes(map(with_flags, study.notes))
    if dry_run:
        rows = range(len(study) if study.by == "id" else min(len(study), MOST_TIMES))
        partners = ([study.labels[k], *(_origin(view, k) for view in study.views.values())] for k in rows)
        say_table([[study.by, *study.views], *partners], align="<")
        say(f"Listed {len(rows)} of {len(study)} pairs. Nothing was fitted or written.")


def _origin(view: View, row: int) -> str:
    samples = view.samples
    if samples.files:
        return ", ".join(map(str, samples.files[row]))
    own = f"{samples.times[row]:.6f}" if view.by == "time" and samples.times is not None else view.labels[row]
    return f"{samples.ids[row] if samples.ids else own} of {view.source}"
