"""Whether a study is read into memory or stays on disk."""

from collections.abc import Sequence
from pathlib import Path

from .. import io, memory
from ..io.messages import gigabytes
from ..io.scans import Images
from ..io.store import Store, make_room
from .flags import Flags
from .terminal import say

# In units of its views, a fit with its folds peaks at 4.5 (the single pass) to 5.6 (ALM), plus a margin.
WORKING_COPIES = 7


def choose_store(previews: Sequence[io.Samples], flags: Flags) -> Path | None:
    """The folder for the images' stores, with room for them; or None to work in memory."""
    if not _stays_on_disk(previews, flags):
        return None
    folder = Path(flags["store"]).expanduser()
    stores = [Store(view.unread, folder) for view in previews if isinstance(view.unread, Images)]
    if not flags["dry_run"]:
        make_room(stores)
    for store in {store.path: store for store in stores}.values():
        verb = "Reusing" if store.finished else "Would write" if flags["dry_run"] else "Writing"
        say(f"{verb} {folder / store.path.name} ({gigabytes(store.nbytes)}) for {store.images.source}.")
    return folder


def _stays_on_disk(previews: Sequence[io.Samples], flags: Flags) -> bool:
    forced, possible = flags["out_of_core"], any(view.unread is not None for view in previews)
    if flags["scheduler"] and forced is False:
        raise ValueError("A cluster reads the study from disk. Leave out --in-memory or --scheduler.")
    if flags["scheduler"] or forced:
        if not possible:
            raise ValueError(
                f"{'--out-of-core' if forced else '--scheduler'} is for images, and for .npy files of "
                "matrices with their samples first, read without --values or --regularize. Leave it out."
            )
        return True
    needed = WORKING_COPIES * 8 * sum(map(_size, previews))
    if forced is False or not possible or needed <= memory.limit():
        return False
    say(
        f"In memory this study would need about {gigabytes(needed)} of the {gigabytes(memory.limit())} there "
        "are, so it stays on disk."
    )
    return True


def _size(preview: io.Samples) -> int:
    data = preview.data if preview.unread is None else preview.unread
    return sum(part.size for _, part in data) if isinstance(data, list) else data.size
