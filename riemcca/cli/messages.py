"""The library's errors and warnings, in terms of flags, subjects and files."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from sklearn.exceptions import ConvergenceWarning

from ..io.messages import is_full
from .flags import spelt
from .study import Study

OPTION = re.compile(r"(?:(?:[Tt]he )?option )?`(\w+)`")
PARAMETER = re.compile(
    r"(?<![\w/'-])(?:(n_components|n_permutations|n_jobs|max_iter|max_shift|tol)(?![\w/'=])"
    r"|(n_components|n_permutations|max_shift|[xy]_space|shrinkage|missing|method|tol|cv|lag)=(?:'(\w+)')?)"
)
REGULARIZE = re.compile(r"riemcca\.regularize\(.*? eigenvectors")
PLACE = re.compile(
    r"\b([XY])(?:\[(\d+)\])? \((?:sample \d+)?(?:, )?(?:factor (\d+)|(column .+?))?\)(?= [a-z])"
)
CONFOUND_ROW = re.compile(r"^(Confound .*?(?:in|first)) (?:row )?(\d+)")


def with_flags(text: str) -> str:
    """Write the flag wherever a reader's option is named."""
    return OPTION.sub(lambda match: spelt(match[1]) if match[1].islower() else match[0], text)


def explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return f"There is not enough memory ({error}). Try --out-of-core, a smaller mask, or fewer samples."
    if isinstance(error, OSError) and is_full(error):
        return f"The disk is full ({error.strerror}). Free some space, or choose another folder with --out."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}. Check the path."
    return with_flags(str(error))


def _in_terms_of(study: Study, text: str) -> str:
    def parameter(match: re.Match[str]) -> str:
        return spelt(match[1]) if match[1] else f"{spelt(match[2])} {match[3] or ''}"

    def place(match: re.Match[str]) -> str:
        view, (sample, factor) = study.views[match[1]], (int(n) if n else None for n in match.group(2, 3))
        # A fold numbers its own samples.
        known = sample if not text.startswith("In a fold") else None
        return f"{match[1]} ({', '.join(filter(None, [view.place(known, factor), match[4]]))})"

    text = PARAMETER.sub(
        parameter, REGULARIZE.sub("--regularize 0.01 shrinks each towards its scaled identity", text)
    )
    text = CONFOUND_ROW.sub(lambda match: f"{match[1]} {study.views['confounds'].place(int(match[2]))}", text)
    text = PLACE.sub(place, text)
    unplaced = [name for name in "XY" if name in study.views and re.search(rf"\b{name} (is|has) ", text)]
    return " ".join([text, *(f"{name} was read from {study.views[name].source}." for name in unplaced)])


@contextmanager
def translated(study: Study) -> Iterator[list[str]]:
    """Reword the errors of fitting this study. When the block ends, the list holds its warnings."""
    lines: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        try:
            yield lines
        except ValueError as error:
            raise ValueError(_in_terms_of(study, str(error))) from error
    lines[:0] = dict.fromkeys(_in_terms_of(study, str(warning.message)) for warning in caught)


def resampling_warnings(what: str, n_unconverged: int, n_unseen: int = 0, n_failed: int = 0) -> list[str]:
    counts = {
        "{} fit(s) stopped before converging, and still count. Raise --max-iter.": n_unconverged,
        "{} sample(s) had a confound's level that training lacked, and got the average adjustment.": n_unseen,
        "{} resample(s) had no answer, and were skipped.": n_failed,
    }
    return [f"In {what}, {problem.format(count)}" for problem, count in counts.items() if count]
