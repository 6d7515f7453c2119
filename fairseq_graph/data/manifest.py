"""Everything that shapes the data, written once beside it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from fairseq_graph.data.vocabulary import Vocabulary
from fairseq_graph.errors import InputError, Location, UserError
from fairseq_graph.transforms import Pipeline, TransformOptions

__all__ = [
    "CHARACTERS",
    "EDGES",
    "MANIFEST_FILE",
    "NODES",
    "TEXT",
    "Manifest",
    "check_version",
    "edge_set_name",
    "feature_name",
    "has_manifest",
]

MANIFEST_FILE = "manifest.json"
MANIFEST_VERSION = 1

NODES, EDGES, TEXT, CHARACTERS = "nodes", "edges", "text", "characters"


def edge_set_name(name: str) -> str:
    """Return the name of the vocabulary of a named edge set's labels."""
    return f"edges.{name}"


def feature_name(name: str) -> str:
    """Return the name of the vocabulary of a node feature."""
    return f"features.{name}"


def check_version(found: int, supported: int, what: str) -> None:
    """Refuse a file from a later release."""
    if found > supported:
        raise UserError(
            f"{what} has format version {found}, and this release reads up to {supported}: upgrade fairseq-graph"
        )


def has_manifest(folder: Path) -> bool:
    """Tell whether the folder has a manifest, even a damaged one, and not another program's file of that name."""
    path = folder / MANIFEST_FILE
    try:
        return path.is_file() and "fingerprint" in json.loads(path.read_bytes())
    except (ValueError, TypeError):
        return True


@dataclass(frozen=True)
class Manifest:
    """The fitted transforms and the vocabularies of a corpus.

    Attributes:
        options: The flags that chose the transforms, and the format and languages of the training files.
        pipeline: The transforms, with all that they learnt.
        vocabularies: By name: nodes, edges, text, characters, `edges.SET` and `features.NAME`.
        files: The file name of each vocabulary.
        fingerprint: A hash of the transforms and vocabularies. Stores and models carry a copy.
    """

    options: TransformOptions
    pipeline: Pipeline
    vocabularies: Mapping[str, Vocabulary]
    files: Mapping[str, str]
    fingerprint: str

    @classmethod
    def create(
        cls, options: TransformOptions, pipeline: Pipeline, vocabularies: Mapping[str, Vocabulary]
    ) -> "Manifest":
        """Make a manifest whose node and text dictionaries have fairseq's usual file names."""
        files = {name: f"dict.{name}.txt" for name in vocabularies}
        for name, language in ((NODES, options.source_lang), (TEXT, options.target_lang)):
            if language and f"dict.{language}.txt" not in files.values():
                files[name] = f"dict.{language}.txt"
        content = [
            pipeline.to_json(),
            {name: vocabulary.digest() for name, vocabulary in vocabularies.items()},
        ]
        fingerprint = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
        return cls(options, pipeline, vocabularies, files, fingerprint)

    @classmethod
    def load(cls, folder: Path) -> "Manifest":
        """Read the manifest and the dictionaries of a data folder or an exported model."""
        path = folder / MANIFEST_FILE
        if not path.is_file():
            raise UserError(f"{folder} has no {MANIFEST_FILE}: make it with fairseq-preprocess --task graph2seq")
        try:
            saved = json.loads(path.read_bytes())
            check_version(saved["version"], MANIFEST_VERSION, str(path))
            files = {name: entry["file"] for name, entry in saved["vocabularies"].items()}
            vocabularies = {name: Vocabulary.read(folder / file) for name, file in files.items()}
            for name, entry in saved["vocabularies"].items():
                if vocabularies[name].digest() != entry["digest"]:
                    cause = f"the dictionary does not match {MANIFEST_FILE}: it was edited, cut short or replaced"
                    raise InputError(cause, Location(str(folder / files[name])))
            pipeline = Pipeline.from_json(saved["transforms"])
            return cls(TransformOptions(**saved["options"]), pipeline, vocabularies, files, saved["fingerprint"])
        except (ValueError, KeyError, TypeError, OSError) as error:
            raise InputError(f"the manifest is damaged ({error})", Location(str(path))) from None

    def save(self, folder: Path) -> None:
        """Write the manifest and the dictionaries."""
        for name, vocabulary in self.vocabularies.items():
            vocabulary.write(folder / self.files[name])
        saved = {
            "version": MANIFEST_VERSION,
            "fingerprint": self.fingerprint,
            "options": asdict(self.options),
            "vocabularies": {
                name: {"file": self.files[name], "size": len(vocabulary), "digest": vocabulary.digest()}
                for name, vocabulary in sorted(self.vocabularies.items())
            },
            "transforms": self.pipeline.to_json(),
        }
        (folder / MANIFEST_FILE).write_text(json.dumps(saved, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
