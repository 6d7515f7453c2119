"""What a data folder already holds when a run writes into it."""

import logging
from collections.abc import Collection
from pathlib import Path

from fairseq_graph.data.manifest import MANIFEST_FILE, Manifest, has_manifest
from fairseq_graph.data.store import MAGIC, Store, store_path
from fairseq_graph.errors import UserError

__all__ = ["protect_own_files", "warn_of_stale_splits"]

logger = logging.getLogger(__name__)


def protect_own_files(folder: Path, splits: Collection[str]) -> None:
    """Refuse to replace a file of the user's, such as the input `train.graphs` of `-s graphs --destdir .`."""
    own = [path for split in splits if (path := store_path(folder, split)).exists() and not _is_store(path)]
    if (folder / MANIFEST_FILE).exists() and not has_manifest(folder):
        own.append(folder / MANIFEST_FILE)
    if own:
        raise UserError(f"{own[0]} is not from fairseq-preprocess, and would be replaced: choose another --destdir")


def warn_of_stale_splits(folder: Path, written: Collection[str]) -> None:
    """Name the splits of earlier runs that do not fit the new dictionaries."""
    pattern = store_path(folder, "*").name
    for path in sorted(folder.glob(pattern)):
        if path.stem not in written and _is_store(path):
            try:
                Store(path, Manifest.load(folder).fingerprint)
            except UserError as error:
                logger.warning("left from an earlier run: %s", error)


def _is_store(path: Path) -> bool:
    """A truncated store counts."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return MAGIC.startswith(file.read(len(MAGIC)))
