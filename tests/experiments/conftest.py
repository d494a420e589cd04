import runpy
import sys
from pathlib import Path

import pandas as pd
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="session")
def run_example(tmp_path_factory):
    """Run a script's quick mode as from a shell. Returns its tables by name, and its pictures' names."""

    def run(name, *arguments):
        out, script = tmp_path_factory.mktemp(name) / "new", str(EXAMPLES / f"{name}.py")
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(EXAMPLES)
            patch.setattr(sys, "argv", [script, "--quick", "--out", str(out), *map(str, arguments)])
            runpy.run_path(script, run_name="__main__")
        tables = {path.stem: pd.read_csv(path) for path in out.glob("*.csv")}
        return tables, {path.stem for path in out.glob("*.png")}

    return run
