"""Print the table of compare.sh in Markdown, from the logs and scores in its WORK folder."""

import argparse
import json
import re
import sys
from pathlib import Path

COLUMNS = ("Row", "Parameters", "Valid BLEU", "Test BLEU", "Test chrF++", "Against", "BLEU gap", "95% interval", "p")
ALIGNMENT = ("---", "--:", "--:", "--:", "--:", "---", "--:", "--:", "--:")


def describe(row: Path) -> tuple[list[str], list[str]]:
    """Return the cells of a finished row, and the signatures of its scores."""
    valid, test = (json.loads((row / f"{split}.json").read_bytes()) for split in ("valid", "test"))
    parameters = re.findall(r"model params: ([\d,]+)", (row / "train.log").read_text(encoding="utf-8"))[0]
    cells = [row.name, parameters, f"{valid['bleu']:.1f}", f"{test['bleu']:.1f}", f"{test['chrf++']:.1f}"]
    signatures = [f"BLEU: `{test['signatures']['bleu']}`", f"chrF++: `{test['signatures']['chrf++']}`"]
    if "comparison" in test:
        gap = test["comparison"]["bleu"]
        cells.append((row / "against.txt").read_text(encoding="utf-8").strip())
        cells += [f"{gap['difference']:+.1f}", f"{gap['low']:+.1f} to {gap['high']:+.1f}", f"{gap['p_value']:.3f}"]
        signatures.append(f"Gaps: `{test['comparison']['signature']}`")
    return cells, signatures


def markdown(rows: list[list[str]]) -> str:
    """Pad the cells, so that the table also reads well in a terminal."""
    table = [list(COLUMNS), list(ALIGNMENT), *(row + [""] * (len(COLUMNS) - len(row)) for row in rows)]
    columns = []
    for column, alignment in zip(zip(*table, strict=True), ALIGNMENT, strict=True):
        justify = str.rjust if alignment.endswith(":") else str.ljust
        columns.append([justify(cell, max(map(len, column))) for cell in column])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in zip(*columns, strict=True))


def main(work: Path, names: list[str]) -> None:
    failed = [name for name in names if not (work / name / "against.txt").is_file()]
    described = [([name, "failed"], []) if name in failed else describe(work / name) for name in names]
    print(markdown([cells for cells, _ in described]), end="\n\n")
    for signature in dict.fromkeys(signature for _, signatures in described for signature in signatures):
        print("-", signature)
    if failed:
        sys.exit(f"these rows failed: {', '.join(failed)}; their logs are in {work}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("names", nargs="+")
    main(**vars(parser.parse_args()))
