"""The commands and their help. Each runs the ``run`` of the module that has its name."""

import io
import shlex
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from itertools import groupby
from typing import Any

import click

from .. import __version__
from . import flags
from .flags import Flag, Values, at_least, flag
from .terminal import printable

VIEWS = """
\b
A view is one of:
  covs.npy, study.mat:C, scores.xlsx, run.txt, take.bvh   a file of samples
  'data/sub-*_tensor.nii.gz'    a quoted glob, with one file a subject
  subjects.csv:memory,speed     a table's columns, of numbers or of paths
"""


class Mistake(click.ClickException):
    """Something that the user can put right."""

    exit_code = 2


class Command(click.Command):
    allow_extra_args = True  # So that `invoke` can explain them.

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        typed = shlex.join(["riemcca", str(self.name), *args])
        rest = super().parse_args(ctx, args)
        ctx.params["command"] = typed
        return rest

    def invoke(self, ctx: click.Context) -> None:
        if ctx.args:
            raise Mistake(
                f"There are {len(ctx.args)} arguments too many, from {ctx.args[0]!r} on. Put a glob in "
                "quotes, as in 'data/sub-*.nii.gz', and leave no space in a list of columns."
            )
        if ctx.params.get("progress") is None:
            ctx.params["progress"] = sys.stderr.isatty()
        command = import_module(f".{self.name}", __package__)
        try:
            with _cluster(ctx.params.get("scheduler")):
                command.run(ctx.params)
        except BrokenPipeError:
            raise
        except (ValueError, OSError, ImportError, MemoryError) as error:
            from .messages import explain

            raise Mistake(printable(explain(error))) from error

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        listed = (p for p in self.get_params(ctx) if isinstance(p, click.Option) and not p.hidden)
        for heading, options in groupby(listed, lambda option: getattr(option, "heading", Flag.heading)):
            with formatter.section(heading):
                formatter.write_dl([_help(option) for option in options], col_max=24)


def _cluster(address: str | None) -> AbstractContextManager[None]:
    from .cluster import connected  # Not at the top, where it would slow --help.

    return connected(address) if address else nullcontext()


def _help(option: click.Option) -> tuple[str, str]:
    names = " / ".join(option.opts[:1] + option.secondary_opts if isinstance(option, Flag) else option.opts)
    default = f" Default: {option.default}." if option.metavar and option.default is not None else ""
    return f"{names} {option.metavar or ''}".strip(), f"{option.help}{default}"


def _views() -> list[click.Parameter]:
    return [click.Argument(["x"]), click.Argument(["y"], required=False)]


FIT = Command(
    "fit",
    short_help="Find what two views share, test it, and write a report.",
    help=f"""Find what the views X and Y share, test it, and write a report, a model, scores and maps.
{VIEWS}
\b
Examples:
  riemcca fit 'dti/sub-*.nii.gz' subjects.csv:memory,speed \\
      --mask mask.nii.gz --confounds subjects.csv:age,sex
  riemcca fit leader.bvh follower.bvh --frames 6: --components 3
""",
    params=[
        *_views(),
        *flags.study(
            flag("--blocks TABLE:A", "Sites or the like, which no permutation mixes."), *flags.learning()
        ),
        *flags.model(
            flag("--method NAME", f"{flags.METHODS}.", "log_euclidean"),
            flag("--components K", "Canonical pairs.", 1, at_least(1)),
        ),
        *flags.resampling(
            flag("--permutations N", "Or the most shifts of a time series; 0 for no test.", 999, at_least(0)),
            flag("--permutation-file FILE", "Ready-made orders of the paired samples, such as PALM's CSV."),
            flag("--max-shift N", "Of a time series, each way; by default a fifth of it.", type=int),
            flag("--fast", "Test the single pass in place of an exact or sparse fit."),
            flag("--bootstrap N", "Resamples, for ranges of the weights and loadings.", 0, at_least(0)),
        ),
        *flags.readers(),
        *flags.running("riemcca-fit"),
    ],
)
COMPARE = Command(
    "compare",
    short_help="Cross-validate the methods on the same folds.",
    help=f"""Cross-validate the methods on the same folds of the views X and Y.
{VIEWS}
\b
Example:
  riemcca compare take.bvh --lag 10 --methods log_euclidean,alm --components 1,5
""",
    params=[
        *_views(),
        *flags.study(*flags.learning()),
        *flags.model(
            flag(
                "--methods A,B", f"Of {flags.METHODS}; by default all that apply.", type=Values(click.STRING)
            ),
            flag("--components K[,K]", "Canonical pairs; each number gets a row.", 1, Values(at_least(1))),
        ),
        *flags.resampling(),
        *flags.readers(),
        *flags.running("riemcca-compare"),
    ],
)
APPLY = Command(
    "apply",
    short_help="Score new samples with a fitted model.",
    help=f"""Score new samples of X, or of X and Y, with MODEL: a model.npz, or the folder that holds one.

The files are read as the model's were: with its mask, floor, regions, columns and joints.
{VIEWS}
\b
Example:
  riemcca apply riemcca-fit 'new/sub-*.nii.gz' --confounds new.csv:age,sex
""",
    params=[
        click.Argument(["model"]),
        *_views(),
        *flags.study(),
        *flags.readers(flags.FILE_OPTIONS),
        *flags.running("riemcca-apply"),
    ],
)
DEMO = Command(
    "demo",
    short_help="Run an example that needs no files.",
    help="""Run an example that needs no files.

\b
  emg      every method on covariances of real forearm EMG (the default)
  tensors  write a small study as NIfTI files, and fit it; needs riemcca[images]
  hand     every method on a simulated robot hand; needs riemcca[hand]
""",
    params=[
        click.Argument(
            ["name"], type=click.Choice(["emg", "tensors", "hand"]), default="emg", required=False
        ),
        flag("--out DIR", "The folder for the results; by default riemcca-demo-NAME."),
    ],
)
RIEMCCA = click.version_option(__version__, message="riemcca %(version)s")(
    click.Group(
        "riemcca",
        [DEMO, FIT, COMPARE, APPLY],
        help="Canonical correlation analysis of tensors, covariance matrices, rotations and poses.",
        epilog="Start with: riemcca demo",
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
)


def main(arguments: Sequence[str] | None = None) -> Any:
    """Run the command line, and exit."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # An id need not be in the terminal's alphabet.
        sys.stdout.reconfigure(errors="backslashreplace")
    return RIEMCCA.main(arguments, "riemcca", windows_expand_args=False)
