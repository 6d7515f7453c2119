import math
from collections import Counter

import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from fairseq_graph.errors import UserError
from fairseq_graph.evaluation import paired_bootstrap, score
from fairseq_graph.evaluation.protocols import text_protocol
from fairseq_graph.formats import read_graphs, read_lines

OUTPUTS = ["The otter ate three fish, then slept.", "", "a Heron stood in the cold river."]
FIRST = ["The otter ate two fish, then slept.", "Rain fell.", "A heron stood in the river."]
SECOND = ["The otter slept after two fish.", "It rained.", "In the cold river stood a heron."]


def multi_bleu(outputs, references):
    """Corpus BLEU as a plain loop, with no smoothing and with empty references of length 0."""
    right, total, length, closest = [0] * 4, [0] * 4, 0, 0
    for output, texts in zip(outputs, references, strict=True):
        words, texts = output.split(), [text.split() for text in texts]
        length += len(words)
        closest += min((abs(len(text) - len(words)), len(text)) for text in texts)[1]
        for n in range(4):
            own, *others = (
                Counter(tuple(text[i : i + n + 1]) for i in range(len(text) - n)) for text in [words, *texts]
            )
            total[n] += sum(own.values())
            right[n] += sum(min(count, max(other[gram] for other in others)) for gram, count in own.items())
    if not all(right):
        return 0
    precision = sum(math.log(a / b) for a, b in zip(right, total, strict=True)) / 4
    return 100 * math.exp(min(0, 1 - closest / length) + precision)


@pytest.mark.parametrize(("protocol", "lowercase"), [("default", False), ("amr", True)])
def test_scores_equal_sacrebleu(protocol, lowercase):
    scores = score(OUTPUTS, list(zip(FIRST, SECOND, strict=True)), protocol=protocol, meteor=False)
    scorers = {
        "bleu": sacrebleu.BLEU(lowercase=lowercase),
        "bleu1": sacrebleu.BLEU(lowercase=lowercase, max_ngram_order=1),
        "chrf++": sacrebleu.CHRF(lowercase=lowercase, word_order=2),
    }
    assert dict(scores) == {name: s.corpus_score(OUTPUTS, [FIRST, SECOND]).score for name, s in scorers.items()}
    assert scores.metrics["bleu"].signature == f"protocol:{protocol}|{scorers['bleu'].get_signature()}"


def test_an_empty_reference_softens_the_brevity_penalty_only_in_webnlg():
    outputs, references = ["a b c d", ""], [["a b c d", ""], ["e f g h", ""]]
    assert score(outputs, references, meteor=False)["bleu"] == pytest.approx(100 / math.e)
    assert score(outputs, references, protocol="webnlg2017", meteor=False)["bleu"] == pytest.approx(100)


def test_translation_is_cased_and_reads_raw_and_moses_text_alike():
    tokenised = ["Er rief am 3. Mai : &quot; Hal@@ lo , Welt &quot; ."]
    raw = 'Er rief am 3. Mai: "Hallo, Welt".'
    assert score([raw], tokenised, protocol="translation", meteor=False)["bleu"] == pytest.approx(100)
    assert score([raw.lower()], tokenised, protocol="translation", meteor=False)["bleu"] < 50


sentences = st.lists(st.sampled_from("aaab"), max_size=9).map(" ".join)


@given(st.lists(st.tuples(sentences, st.lists(sentences, min_size=1, max_size=5)), min_size=1, max_size=6))
def test_webnlg_equals_multi_bleu_on_three_references(corpus):
    outputs, references = zip(*corpus, strict=True)
    expected = multi_bleu(outputs, [[*texts, "", ""][:3] for texts in references])
    assert score(outputs, references, protocol="webnlg2017", meteor=False)["bleu"] == pytest.approx(expected)


def test_webnlg_transliterates_before_it_lowers_and_splits():
    prepare = text_protocol("webnlg2017", "en").prepare
    assert prepare("İznik–Łódź costs €3.5… a_b") == "iznik - lodz costs eur3 . 5 . . . a_b"


def test_webnlg_references_equal_the_official_files(corpora):
    folder, protocol = corpora / "webnlg-2017", text_protocol("webnlg2017", "en")
    official = zip(*(read_lines(folder / f"scoring/gold-all-cat-reference{i}.lex") for i in range(3)), strict=True)
    graphs = read_graphs(folder / "test/testdata_with_lex.xml", "webnlg")
    assert [tuple(protocol.prepare_references(graph.text)) for graph in graphs] == list(official)


def test_roles_need_predicate_word_and_label_to_match():
    scores = score(
        ["2:1:ARG0 2:3:ARG2 2:2:V 2:1:ARG0", "", "1:2:ARG1"],
        ["2:1:ARG0 2:3:ARG1 5:3:ARG2", "1:2:ARG1", ""],
        protocol="roles",
    )
    assert dict(scores) == pytest.approx({"precision": 100 / 3, "recall": 25, "f1": 200 / 7})


def test_meteor_matches_stems_and_synonyms():
    scores = score(["the automobiles stopped"], [["no match", "the automobile halted"]])
    if "meteor" not in scores:
        pytest.skip("needs NLTK and its WordNet data")
    # All three words match, in one chunk.
    assert scores["meteor"] == pytest.approx(100 * (1 - 0.5 * (1 / 3) ** 3))
    assert "wordnet:3" in scores.metrics["meteor"].signature


def test_bootstrap_equals_scoring_each_resample_from_its_text():
    references, other = FIRST * 3, (SECOND[:1] + FIRST[1:]) * 3
    outputs = OUTPUTS + FIRST + OUTPUTS

    def gap(inputs):
        first, second, texts = ([side[i] for i in inputs] for side in (outputs, other, references))
        return sacrebleu.corpus_bleu(first, [texts]).score - sacrebleu.corpus_bleu(second, [texts]).score

    random, observed = np.random.default_rng(7), gap(range(9))
    gaps = [gap(random.integers(9, size=9)) for _ in range(60)]
    p_value = (1 + sum(abs(value - observed) >= abs(observed) for value in gaps)) / 61
    systems = [score(side, references, meteor=False) for side in (outputs, other)]
    result = paired_bootstrap(*systems, samples=60, seed=7)["bleu"]
    assert result == pytest.approx((observed, *np.percentile(gaps, [2.5, 97.5]), p_value))


def test_bootstrap_tells_a_real_gap_from_none():
    gold = ["1:2:A"] * 40
    good, bad, shifted = (
        score(lines, gold, protocol="roles") for lines in (gold, ["1:2:A", "1:2:B"] * 20, ["1:2:B", "1:2:A"] * 20)
    )
    assert paired_bootstrap(good, bad)["f1"].p_value < 0.01
    assert paired_bootstrap(bad, shifted)["f1"].p_value == 1
    assert paired_bootstrap(bad, bad)["f1"] == (0, 0, 0, 1)
    with pytest.raises(UserError, match="cannot pair 40"):
        paired_bootstrap(good, score(gold[:3], gold[:3], protocol="roles"))


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((OUTPUTS, [FIRST, SECOND]), {}, "3 outputs, but references for 2"),
        (([], []), {}, "nothing to score"),
        (("ab", "ab"), {}, "not strings"),
        ((OUTPUTS, FIRST), {"protocol": "wmt"}, "choose from default, amr"),
        ((OUTPUTS, FIRST), {"protocol": "translation", "language": "german"}, "choose from .*cs, de"),
    ],
)
def test_mistakes_are_named(arguments, options, message):
    with pytest.raises(UserError, match=message):
        score(*arguments, **options)
