"""The main tables as text, headings first, so that the page and the terminal show the same."""

from collections.abc import Mapping
from typing import Any


def correlation_table(summary: Mapping[str, Any]) -> list[list[str]]:
    held = zip(summary["held_out_correlations"], summary["held_out_std"], strict=True)
    columns = {
        "pair": [str(k + 1) for k in range(len(summary["correlations"]))],
        "training": [f"{value:.4f}" for value in summary["correlations"]],
        "held out (SD)": [f"{mean:.4f} ({spread:.2f})" for mean, spread in held],
    }
    if summary["p_values"]:
        columns["p"] = [f"{value:.3g}" for value in summary["p_values"]]
    if bootstrap := summary["bootstrap"]:
        ranges = zip(bootstrap["out_of_bag_low"], bootstrap["out_of_bag_high"], strict=True)
        columns["out of bag"] = [f"{low:.2f} to {high:.2f}" for low, high in ranges]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def comparison_table(summary: Mapping[str, Any]) -> list[list[str]]:
    formats = {
        "method": ("method", "{method}"),
        "n_components": ("pairs", "{n_components}"),
        "train_correlation": ("training", "{train_correlation:.4f}"),
        "test_correlation": ("held out (SD)", "{test_correlation:.4f} ({test_correlation_std:.2f})"),
        "test_error": ("error", "{test_error:.3f}"),
        "n_iter": ("iterations", "{n_iter:.0f}"),
        "fit_time": ("seconds", "{fit_time:.3f}"),
    }
    rows = summary["methods"]
    keys = [key for key in formats if key in rows[0]]
    body = (["" if row[key] is None else formats[key][1].format(**row) for key in keys] for row in rows)
    return [[formats[key][0] for key in keys], *body]
