"""Invented corpora in the layouts of the LDC's releases and of WMT16."""

import itertools
import shutil
import tarfile

NAMES = ("Ada", "Bruno", "Clara", "Dara")
VERBS = {"de": ("segelt", "rudert", "wartet"), "cs": ("pluje", "vesluje", "čeká")}
TODAY = {"de": "heute früh", "cs": "dnes ráno"}
CLAUSES = list(itertools.product(NAMES, enumerate(("sail", "row", "wait"))))
SECTIONS = {
    "training": (CLAUSES, CLAUSES[::-1]),
    "dev": (CLAUSES[:1], CLAUSES[4:5]),
    "test": (CLAUSES[7:9], CLAUSES[2:3]),
}
TEST_SENTENCES = ["Clara rows today.", "Clara waits today.", "Ada waits today."]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def pack(folder, keep=False):
    """Replace a folder with its .tgz."""
    archive = folder.with_name(f"{folder.name}.tgz")
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(folder, folder.name)
    if not keep:
        shutil.rmtree(folder)
    return archive


def ldc_release(folder, prefix):
    """Each graph stands four times, as in a real release: plain and aligned, split and unsplit."""
    for kind, (section, genres) in itertools.product(("amrs", "alignments"), SECTIONS.items()):
        for genre, clauses in zip(("bolt", "proxy"), genres, strict=True):
            text = f"# AMR release; corpus: {genre}; section: {section}; number of AMRs: {len(clauses)}\n"
            for number, (name, (_, verb)) in enumerate(clauses):
                text += f"\n# ::id {genre}_{section}.{number} ::date 2014-01-02T03:04:05 ::preferred\n"
                if kind == "amrs":
                    text += f"# ::snt {name} {verb}s today.\n# ::save-date Thu Jan 2, 2014 ::file {genre}.txt\n"
                else:
                    text += f"# ::tok {name} {verb}s today .\n# ::alignments 1-1\n"
                text += f"(v / {verb}-01{'' if kind == 'amrs' else '~e.1'}\n"
                text += f'      :ARG0 (p / person :wiki - :name (n / name :op1 "{name}"))\n      :time (t / today))\n'
            write(folder / f"data/{kind}/split/{section}/{prefix}-{kind}-{section}-{genre}.txt", text.rstrip())
            write(folder / f"data/{kind}/unsplit/{prefix}-{kind}-{section}{genre}.txt", text)
    write(folder / "docs/README.txt", "Not a graph.\n")
    return folder


def sentence_pairs(language):
    return [
        (f"{name} {verb}s today.", f"{name} {VERBS[language][n]} {TODAY[language]}.") for name, (n, verb) in CLAUSES
    ]


def sgml(lines, kind="src"):
    segments = "".join(f'<seg id="{number}">{line}</seg>\n' for number, line in enumerate(lines, 1))
    document = f'<doc sysid="ref" docid="harbour.1" genre="news" origlang="en">\n<p>\n{segments}</p>\n</doc>\n'
    return f'<{kind}set setid="newstest" srclang="any">\n{document}</{kind}set>\n'


def wmt16(folder, language):
    """Write the three folders, and return each split's pairs as they must come out."""
    clean = sentence_pairs(language)
    awkward = [
        ("Ada\rsails today.", "Ada\u2028x."),
        ("", "Nur hier."),
        ("Only here.", " \r"),
        ("", ""),
        ("Bruno rows.  Ada\twaits.\r", "Bruno\x85y.\r\rAda z."),
        ("Ada " * 50 + ".", "Ada."),
    ]
    mended = [("Ada sails today.", "Ada x."), ("Bruno rows. Ada waits.", "Bruno y. Ada z.")]
    for side, lines in zip(("en", language), zip(*awkward, *clean, *clean, strict=True), strict=True):
        write(folder / f"training-parallel-nc-v11/news-commentary-v11.{language}-en.{side}", "\n".join(lines) + "\n")
    valid = [clean[0], ("", "Ada.")]
    test = [clean[5], ("Ada " * 51 + "rows.", "Ada."), ("R&amp;D & x < &quot;y&quot;.", "R&amp;D.")]
    for stem, pairs in (("dev/newstest2015", valid), ("test/newstest2016", test)):
        sources, targets = zip(*pairs, strict=True)
        write(folder / f"{stem}-en{language}-src.en.sgm", sgml(sources))
        write(folder / f"{stem}-en{language}-ref.{language}.sgm", sgml(targets, "ref"))
        # The other direction has other sentences.
        write(folder / f"{stem}-{language}en-ref.en.sgm", sgml(["Not this one."], "ref"))
    return {
        "train": mended + clean + clean,
        "valid": [clean[0], ("_", "Ada.")],
        "test": [*test[:2], ('R&D & x < "y".', "R&D.")],
    }


def parsed_records(language):
    """Each split's labels, heads, words and tokenised target."""
    pairs = [(source.replace(".", " ."), target.replace(".", " .")) for source, target in sentence_pairs(language)]
    records = [("nsubj ROOT tmod punct", "2 0 2 2", *pair) for pair in pairs]
    return {"train": records * 2, "valid": records[:2], "test": records[5:8]}


def bastings_trees(folder, language):
    training = f"en2{language}/news-commentary-v11.{language}-en.clean"
    tests = [f"{stem}-en{language}" for stem in ("dev/newstest2015", "test/newstest2016")]
    stems = [(training, training), *((f"{test}-src", f"{test}-ref") for test in tests)]
    for (source, target), records in zip(stems, parsed_records(language).values(), strict=True):
        names = (f"{source}.deprels.en", f"{source}.heads.en", f"{source}.tok.en", f"{target}.tok.{language}")
        for name, lines in zip(names, zip(*records, strict=True), strict=True):
            write(folder / name, "\n".join(lines) + "\n")


def cai_lam_trees(folder, language):
    for name, records in zip(("train", "dev", "test"), parsed_records(language).values(), strict=True):
        lines = [line for *tree, target in records for line in (*tree, target[:2] + "@@ " + target[2:])]
        write(folder / language / f"{name}.txt", "\n".join(lines) + "\n")


def spacy_model(folder):
    """Save a tiny parser that has learnt to end a sentence at each full stop."""
    import spacy
    from spacy.training import Example

    spacy.util.fix_random_seed(1)
    pipeline = spacy.blank("en")
    sizes = {"hidden_width": 16, "tok2vec": {"width": 16, "depth": 1, "embed_size": 50}}
    pipeline.add_pipe("parser", config={"min_action_freq": 1, "model": sizes})
    tree = {"heads": [1, 1, 1, 4, 4, 4], "deps": ["nsubj", "ROOT", "punct"] * 2}
    examples = [Example.from_dict(pipeline.make_doc("Bruno rows. Ada waits."), tree)]
    optimizer = pipeline.initialize(lambda: examples)
    optimizer.learn_rate = 0.02
    for _ in range(40):
        pipeline.update(examples, sgd=optimizer)
    pipeline.to_disk(folder)
    return folder
