"""Read the files that people have, pair their samples, and write results."""

from .images import read_image
from .nifti import write_map
from .options import Options
from .output import replace_results, write_csv
from .pairing import Pairing, pair
from .permutations import read_permutations
from .samples import Grid, Samples
from .views import read_confounds, read_groups, read_view

__all__ = [
    "Grid",
    "Options",
    "Pairing",
    "Samples",
    "pair",
    "read_confounds",
    "read_groups",
    "read_image",
    "read_permutations",
    "read_view",
    "replace_results",
    "write_csv",
    "write_map",
]
