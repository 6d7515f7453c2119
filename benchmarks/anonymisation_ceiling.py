"""Measure what anonymisation costs a perfect model: anonymise references, then restore them from the graph.

python benchmarks/anonymisation_ceiling.py little-prince/*.amr
"""

import argparse
from pathlib import Path

from sacrebleu import BLEU

from fairseq_graph.formats import read_graphs
from fairseq_graph.graph.value import Graph
from fairseq_graph.transforms import Pipeline, TransformOptions


def measure(graphs: list[Graph]) -> dict[str, float]:
    """Return the BLEU of the restored references, and how many entities became placeholders in them."""
    pipeline = Pipeline.fit(TransformOptions(graph_format="penman", anonymize=True), lambda: graphs)
    restored, names, names_replaced, others, others_replaced = [], 0, 0, 0, 0
    for graph in graphs:
        tokens = pipeline.apply(graph).text[0].split()
        unseen = Graph.from_dict(graph.to_dict() | {"text": []})
        prepared = pipeline.apply(unseen)
        restored.append(pipeline.restore(tokens, unseen, prepared))
        # Counted in the graph as read, so that a name that the transform overlooks counts against it.
        names += len({edge.target for edge in graph.edges if edge.label == "name"})
        named = {edge.target for edge in prepared.edges if edge.label == "name"}
        names_replaced += sum(prepared.nodes[n].startswith("<name_") and prepared.nodes[n] in tokens for n in named)
        numbers = [label for label in prepared.nodes if label.startswith(("<number_", "<year_", "<month_", "<day_"))]
        others += len(numbers)
        others_replaced += sum(label in tokens for label in numbers)
    return {
        "BLEU": BLEU(force=True).corpus_score(restored, [[graph.text[0] for graph in graphs]]).score,
        "names": names,
        "% of names replaced": 100 * names_replaced / max(names, 1),
        "dates and quantities": others,
        "% of those replaced": 100 * others_replaced / max(others, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, help="the PENMAN files of one corpus")
    graphs = [graph for path in parser.parse_args().files for graph in read_graphs(path, "penman") if graph.text]
    print(f"{len(graphs)} graphs, " + ", ".join(f"{name}: {round(x, 1)}" for name, x in measure(graphs).items()))


if __name__ == "__main__":
    main()
