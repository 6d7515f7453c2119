"""Writing a folder so that a failed or killed run leaves what was there."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairseq_graph.errors import UserError

__all__ = ["staged_folder"]


@contextmanager
def staged_folder(destination: Path) -> Iterator[Path]:
    """Yield an empty folder, whose files move into `destination` once the block has succeeded.

    Other files in `destination` stay.
    """
    destination = destination.resolve()
    existing = next(folder for folder in (destination, *destination.parents) if folder.exists())
    if not existing.is_dir():
        raise UserError(f"cannot write {destination}: {existing} is not a folder")
    # Renaming is atomic within one file system only.
    if existing == destination and not os.path.ismount(existing) and os.access(existing.parent, os.W_OK):
        existing = existing.parent
    with tempfile.TemporaryDirectory(prefix=f".{destination.name}.partial-", dir=existing) as scratch:
        staging = Path(scratch, "output")
        staging.mkdir()
        yield staging
        if destination.exists():
            for file in sorted(staging.iterdir()):
                file.replace(destination / file.name)
        else:
            destination.parent.mkdir(parents=True, exist_ok=True)
            staging.rename(destination)
