"""The properties that the Graph Transformer and its copy decoder must have, at random weights."""

import math
from dataclasses import replace

import pytest
import torch

from fairseq_graph import Edge, Graph, UserError
from fairseq_graph.criterions.copy_cross_entropy import CopyCrossEntropy
from fairseq_graph.data.vocabulary import BOS, EOS, PAD, UNK
from fairseq_graph.formats import parse_line
from fairseq_graph.modules.copy_head import mix_copies
from tests.models import batch, build

GRAPHS = [
    replace(parse_line(amr), text=(text,))
    for amr, text in [
        (
            '(w / want-01 :ARG0 (o / otter :name (n / name :op1 "Quillmere")) :ARG1 (h / help-01 :ARG0 o :ARG1 o))',
            "Quillmere the otter wants to help itself.",
        ),
        ("(h / hello)", "hello there"),
        (
            "(a / and :op1 (c / chase-01 :ARG0 (g / gull) :ARG1 (k / wombat)) :op2 (b / bite-01 :ARG0 g :ARG1 k)"
            ' :op3 (g2 / gull :name (n / name :op1 "Averyveryveryverylongname")))',
            "The gull and Averyveryveryverylongname chase the wombat and bite the wombat in the garden.",
        ),
    ]
]
VARIANTS = [
    {},
    {"norm_position": "post", "decoder_query": "graph", "output_embeddings": "separate", "decoder_embed_dim": 48},
    {"no_copy": True},
    {"no_char_cnn": True, "attention_terms": "a", "node_features": "kind"},
]


@pytest.fixture(params=VARIANTS, ids=lambda options: ",".join(options) or "default")
def built(request, toy_data):
    return build(toy_data, **request.param)


def log_probs(model, sample):
    with torch.no_grad():
        return model(**sample["net_input"])[0]


def test_the_mixture_sums_to_one_and_never_offers_start_or_padding(built):
    task, model = built
    probs = log_probs(model, batch(task, GRAPHS)).exp()
    torch.testing.assert_close(probs.sum(-1), torch.ones(probs.shape[:2]))
    assert not probs[..., [BOS, PAD]].any()


def test_results_do_not_depend_on_batch_mates_or_padding(built):
    task, model = built
    together = log_probs(model, batch(task, GRAPHS))
    for row, graph in zip(together, GRAPHS, strict=True):
        [alone] = log_probs(model, batch(task, [graph]))
        steps, size = alone.shape
        torch.testing.assert_close(row[:steps, :size], alone, atol=1e-4, rtol=1e-4)
        assert row[:, size:].eq(-math.inf).all()


def test_incremental_decoding_equals_a_full_pass(built):
    task, model = built
    sample = batch(task, GRAPHS)
    tokens, cache = sample["net_input"]["prev_output_tokens"], {}
    with torch.no_grad():
        encoded = model.encoder.forward_non_torchscript(sample["net_input"])
        steps = [model.decoder(tokens[:, : step + 1], encoded, cache)[0] for step in range(tokens.size(1))]
    torch.testing.assert_close(torch.cat(steps, dim=1), log_probs(model, sample), atol=1e-4, rtol=1e-4)


def test_every_parameter_gets_a_finite_gradient_even_with_no_edges(built):
    task, model = built
    for graphs in (GRAPHS, GRAPHS[1:2]):
        model.zero_grad()
        loss, _, _ = CopyCrossEntropy(task, 0.1, False)(model.train(), batch(task, graphs))
        loss.backward()
        assert loss.isfinite()
        assert [name for name, p in model.named_parameters() if p.grad is None or not p.grad.isfinite().all()] == []


def test_the_mixture_equals_the_papers_formula():
    torch.manual_seed(0)
    generating, copying = torch.rand(2, 3, 6), torch.rand(2, 3, 3)
    copy_ids = torch.tensor([[4, 8, 6], [9, PAD, PAD]])
    mixed = mix_copies(generating.log(), copying.log(), copy_ids, 10, PAD).exp()
    for graph in range(2):
        for word in set(range(10)) - {PAD}:
            expected = generating[graph, :, word].clone() if word < 6 else torch.zeros(3)
            for column in range(3):
                if copy_ids[graph, column] == word:
                    expected += copying[graph, :, column]
            torch.testing.assert_close(mixed[graph, :, word], expected)


def test_nodes_with_one_label_pool_their_attention(toy_data):
    task, model = build(toy_data)
    graph = Graph(("wombat", "gull", "wombat"), (Edge(0, "ARG0", 1), Edge(1, "ARG1", 2)), ("wombat",))
    sample = batch(task, [graph])
    with torch.no_grad():
        model.decoder.head.gate.bias.copy_(torch.tensor([-50.0, 50.0]))
        output, extra = model(**sample["net_input"])
    attention = extra["attn"][0][0]
    torch.testing.assert_close(output[0, :, sample["target"][0, 0]].exp(), attention[:, 0] + attention[:, 2])


def test_the_loss_equals_a_plain_loop(toy_data):
    task, model = build(toy_data)
    sample = batch(task, GRAPHS)
    loss, sample_size, _ = CopyCrossEntropy(task, 0.2, False)(model, sample)
    expected, count = 0.0, 0
    for rows, targets in zip(log_probs(model, sample), sample["target"].tolist(), strict=True):
        for row, target in zip(rows, targets, strict=True):
            if target != PAD:
                words = [word for word in range(model.decoder.generated_size) if word not in (BOS, PAD)]
                expected -= 0.8 * row[target].item() + 0.2 * sum(row[word].item() for word in words) / len(words)
                count += 1
    assert (loss.item(), sample_size) == (pytest.approx(expected, rel=1e-5), count)


def test_targets_are_copied_generated_or_unknown(toy_data):
    task, _ = build(toy_data)
    vocabulary = task.manifest.vocabularies["text"]
    sample = batch(task, [replace(GRAPHS[0], text=("Quillmere the otter fox zebra",))])
    # "fox" was always copied in training, so without its node it cannot be written.
    assert vocabulary.index("fox") >= vocabulary.counted_size
    name, *rest = sample["target"][0].tolist()
    assert name >= len(vocabulary)
    assert rest == [vocabulary.index("the"), vocabulary.index("otter"), UNK, UNK, EOS]
    assert task.codec.decode([name, *rest[:2], EOS], sample["records"].examples[0]) == ["Quillmere", "the", "otter"]


def test_unk_replacement_hides_the_word_but_not_its_spelling(toy_data):
    task, model = build(toy_data, unk_rate=1.0)
    inputs = batch(task, GRAPHS)["net_input"]
    embed = model.encoder.embedding
    hidden = embed.train()(inputs["src_tokens"], inputs["graphs"])
    unknown = inputs["src_tokens"].masked_fill(inputs["src_tokens"] != PAD, UNK)
    torch.testing.assert_close(hidden, embed.eval()(unknown, inputs["graphs"]))
    assert not torch.allclose(hidden, embed(inputs["src_tokens"], inputs["graphs"]))
    assert not torch.allclose(hidden[2, 1], hidden[2, 4])


def test_the_papers_architecture_has_the_papers_sizes(toy_data):
    _, model = build(toy_data, "graph_transformer")
    config = model.config
    assert (config.char_filters, config.char_embed_dim, config.char_output_dim) == (256, 32, 128)
    assert (config.node_embed_dim, config.edge_embed_dim, config.token_embed_dim) == (300, 200, 300)
    assert (config.encoder_attention_heads, config.encoder_embed_dim, config.encoder_ffn_embed_dim) == (8, 512, 1024)
    assert (len(model.encoder.body.layers), len(model.decoder.layers)) == (4, 4)
    assert (config.norm_position, config.decoder_query, config.unk_rate) == ("post", "graph", 0.33)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoder_attention_heads": 7}, "multiple of --encoder-attention-heads"),
        ({"norm_position": "middle"}, "--norm-position must be one of post, pre"),
        ({"attention_terms": "ax"}, "--attention-terms"),
        ({"dropout": 1.5}, "--dropout must be between"),
        ({"node_features": "upos"}, "no feature 'upos'"),
    ],
)
def test_a_wrong_option_is_named(toy_data, options, message):
    with pytest.raises(UserError, match=message):
        build(toy_data, **options)
