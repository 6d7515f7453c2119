import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_graph.errors import InputError
from fairseq_graph.graph import Graph

WORDS = st.sampled_from(["boat", "#", "0", "1", "2", "_", "船", '"', "ROOT"])


def table(*rows):
    return "".join(row.replace(" ", "\t") + "\n" for row in rows)


def conllu(*heads, ids=None):
    ids = ids or range(1, len(heads) + 1)
    return table(*(f"{n} w{n} _ _ _ _ {head} dep _ _" for n, head in zip(ids, heads, strict=True)))


@st.composite
def trees(draw):
    """Words, and for each its head as the files write it."""
    words = draw(st.lists(WORDS, min_size=1, max_size=6))
    order = draw(st.permutations(range(len(words))))
    heads = {word: draw(st.sampled_from(order[:rank])) + 1 if rank else 0 for rank, word in enumerate(order)}
    return words, [heads[word] for word in range(len(words))]


@given(st.lists(trees(), min_size=1, max_size=4), st.sampled_from(["", "\n"]), WORDS)
def test_trees_round_trip(read, corpus, gap, target):
    as_conllu = as_deptree = ""
    expected = []
    for words, heads in corpus:
        rows = (f"{n + 1} {word} _ _ _ _ {heads[n]} dep _ _" for n, word in enumerate(words))
        as_conllu += f"# text = {target}\n" + table(*rows) + gap
        as_deptree += f"{'dep ' * len(words)}\n{' '.join(map(str, heads))}\n{' '.join(words)}\n{target}\n{gap}"
        edges = tuple((head - 1, "dep", word) for word, head in enumerate(heads) if head)
        order = tuple(range(len(words)))
        expected.append(Graph(tuple(words), edges, (target,), root=heads.index(0), order=order))
    assert read(as_conllu, "conllu") == expected
    assert read(as_deptree, "deptree") == expected


def test_conllu_fields(read):
    rows = table("1 Boats boat NOUN _ _ 2 nsubj _ _", "2 drift drift VERB _ _ 0 root _ _")
    text = "# sent_id = s1\n# text = Boats = drift\n# text_de = Boote\n" + rows
    [graph] = read(text, "conllu")
    assert (graph.id, graph.text) == ("s1", ("Boats = drift",))
    assert graph.features == {"lemma": ("boat", "drift"), "upos": ("NOUN", "VERB")}
    assert read(text.replace("\t", "    "), "conllu") == [graph]


@pytest.mark.parametrize("gap", ["\n", ""])
@pytest.mark.parametrize(
    "bad, line, cause",
    [
        (conllu(0, 3), 2, "head of word 2 is '3'"),
        (conllu(0, "_"), 2, "head of word 2 is '_'"),
        (conllu(0, -1), 2, "head of word 2 is '-1'"),
        (conllu(0, 2), 2, "cycle through word 2"),
        (conllu(0, 3, 2), 2, "cycle"),
        (conllu(0, 1, 1, ids=[1, 2, 4]), 3, "expected the word id 3"),
        (conllu(0, 1, 1, 1, ids=[1, 2, 1, 4]), 3, "expected the word id 3"),
        (conllu(0) + "2\tshort\n", 2, "10 tab-separated columns, not 2"),
    ],
)
def test_a_conllu_fault_spares_its_neighbours(read, gap, bad, line, cause):
    text = gap.join([conllu(2, 0), bad, conllu(0, 1, 1)])
    assert [g and len(g.nodes) for g in read(text, "conllu", skip_invalid=True)] == [2, None, 3]
    with pytest.raises(InputError, match=cause) as raised:
        read(text, "conllu")
    assert raised.value.location[1:] == (2 + len(gap) + line, 2)


@pytest.mark.parametrize("position", range(3))
@pytest.mark.parametrize(
    "bad",
    [
        "2 0\nx y\ntarget\n",
        "a ROOT\nx y\ntarget\n",
        "a ROOT\n2 0\ntarget\n",
        "a ROOT\n2 0\nx y\n",
        "a ROOT\n2 0\nx y\nwrapped\ntarget\n",
        "a ROOT\n2 x\nx y\ntarget\n",
        "a b\n2 1\nx y\ntarget\n",
        "ROOT\n0\n",
    ],
)
def test_a_deptree_fault_spares_its_neighbours(read, bad, position):
    records = ["ROOT\n0\nYes\nJa\n", "ROOT b\n0 1\nNo !\nNein !\n"]
    expected = [("Ja",), ("Nein !",)]
    records.insert(position, bad)
    expected.insert(position, None)
    assert [g and g.text for g in read("".join(records), "deptree", skip_invalid=True)] == expected


def test_deptree_targets_may_be_blank_and_keep_their_subwords(read):
    graphs = read("ROOT\n0\nYes\n\nROOT\n0\n12\xa0500\nzw@@ ölf\nROOT\n0\nNo\n\n", "deptree")
    assert [(g.nodes, g.text) for g in graphs] == [
        (("Yes",), ()),
        (("12\xa0500",), ("zw@@ ölf",)),
        (("No",), ()),
    ]


def test_plain_text_keeps_the_place_of_a_blank_line(read):
    assert read("# a\tb\n\nc\n\n", "text", skip_invalid=True) == [
        Graph(("#", "a", "b"), order=(0, 1, 2)),
        None,
        Graph(("c",), order=(0,)),
    ]


ROLE_FILES = {
    "english": (
        "propositions",
        table(
            "1 Gulls gull _ N _ 2 nsubj _ _ _ A0 A0",
            "2 try try _ V _ 0 root _ _ try.01 V _",
            "3 diving dive _ V _ 2 xcomp _ SpaceAfter=No dive.01 A1 V",
        ),
        table("1 Hi hi _ UH _ 0 root 0:root _ _ "),
    ),
    "german": (
        "propositions",
        table(
            "1 Gulls gull _ N _ 2 nsubj _ _ A0 A0",
            "2 try try _ V _ 0 root Y try.01 _ _",
            "3 diving dive _ V _ 2 xcomp Y dive.01 A1 _",
        ),
        table("1 Hi hi _ UH _ 0 root _ _"),
    ),
    "conll2009": (
        "conll2009",
        table(
            "1 Gulls gull x N x _ _ 2 0 nsubj x _ _ A0 A0",
            "2 try try x V x _ _ 0 1 root x Y try.01 _ _",
            "3 diving dive x V x _ _ 2 1 xcomp x Y dive.01 A1 _",
        ),
        table("1 Hi _ hi _ UH _ _ _ 0 _ root _ _"),
    ),
}


@pytest.mark.parametrize("layout", ROLE_FILES)
def test_roles(read, layout):
    format, sentence, without_predicate = ROLE_FILES[layout]
    graph, bare = read(f"{sentence}\n{without_predicate}", format)
    assert graph.edges == ((1, "nsubj", 0), (1, "xcomp", 2))
    assert graph.edge_sets == {"sem": ((1, "A0", 0), (1, "A1", 2), (2, "A0", 0))}
    assert graph.features == {
        "lemma": ("gull", "try", "dive"),
        "xpos": ("N", "V", "V"),
        "roleset": ("_", "try.01", "dive.01"),
    }
    assert bare.edge_sets == {"sem": ()}
    assert bare.features == {"lemma": ("hi",), "xpos": ("UH",), "roleset": ("_",)}


@pytest.mark.parametrize("layout", ROLE_FILES)
@pytest.mark.parametrize("cells, count", [("A0", 1), ("A0\tA0\tA1", 3)])
def test_wrong_number_of_argument_columns(read, layout, cells, count):
    format, sentence, _ = ROLE_FILES[layout]
    with pytest.raises(InputError, match=f"line 1 .* expected 2 argument columns.* not {count}"):
        read(sentence.replace("A0\tA0", cells), format)


def test_plain_conllu_is_not_taken_for_roles(read):
    with pytest.raises(InputError, match="no roleset column"):
        read(table("1 Hi hi _ UH _ 0 root _ SpaceAfter=No"), "propositions")


def test_a_second_text_does_not_replace_the_first_silently(read, caplog):
    [graph] = read("# text = one\n# text = two\n1\ttwo\t_\t_\t_\t_\t0\troot\t_\t_\n", "conllu")
    assert graph.text == ("two",) and "line 2 (record 1): the sentence has a second '# text'" in caplog.text
