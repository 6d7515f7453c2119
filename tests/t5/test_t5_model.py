import shutil
import sys

import pytest
import torch
from fairseq.data import Dictionary
from fairseq.sequence_generator import SequenceGenerator

from fairseq_graph.data.codec import Item
from fairseq_graph.data.example import prepare
from fairseq_graph.data.store import Store, store_path
from fairseq_graph.data.vocabulary import EOS, PAD
from fairseq_graph.errors import UserError
from fairseq_graph.formats import parse_line
from fairseq_graph.tasks.search import search


def stored_batch(model, data, count=5):
    store = Store(store_path(data, "valid"), model.codec.manifest.fingerprint)
    return model.codec.collate([Item(number, store[number]) for number in range(count)])


def line_batch(model, *lines):
    examples = prepare([parse_line(line, None) for line in lines], model.codec.manifest, paths=True)
    return model.codec.collate([Item(number, example) for number, example in enumerate(examples)])


def with_random_bias(model):
    torch.manual_seed(0)
    torch.nn.init.normal_(model.encoder.path_bias.weight, std=0.2)
    return model


@pytest.mark.parametrize("kind", ["tiny_t5", "tiny_flan"])
@pytest.mark.parametrize("options", [{}, {"path_bias": "none"}, {"lora_rank": 2}])
@torch.no_grad()
def test_before_training_the_logits_are_those_of_transformers(build, toy_data, request, kind, options):
    from transformers import T5ForConditionalGeneration

    folder = request.getfixturevalue(kind)
    model, original = build(toy_data, folder, **options), T5ForConditionalGeneration.from_pretrained(folder).eval()
    assert (model.decoder.output is None) == (kind == "tiny_t5")
    sample = stored_batch(model, toy_data)
    inputs, target = sample["net_input"], sample["target"]
    tokens = inputs["src_tokens"]
    assert (
        tokens.eq(PAD).any() and min(tokens.size(1), target.size(1)) > original.config.relative_attention_max_distance
    )
    expected = original(input_ids=tokens - 1, attention_mask=tokens.ne(PAD), labels=target - 1).logits

    encoded = model.encoder(tokens, inputs["src_lengths"], inputs["graphs"])
    real, ids = target.ne(PAD), slice(1, 1 + expected.size(-1))
    logits = model.decoder.logits(inputs["prev_output_tokens"], encoded)
    torch.testing.assert_close(logits[real][:, ids], expected[real], atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(model(**inputs)[0][real][:, ids], expected[real].log_softmax(-1), atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_the_bias_is_a_function_of_the_path_and_the_kinds(build, toy_data):
    model = with_random_bias(build(toy_data, path_bias_scale=2.0))
    graphs = stored_batch(model, toy_data, 2)["net_input"]["graphs"]
    module = model.encoder.path_bias
    bias, (vectors, index) = module(graphs), module.relations(graphs["paths"])
    weight = module.weight.view(3, 3, 2, 4, -1)
    for row, (anchors, kinds) in enumerate(zip(graphs["anchors"], graphs["kinds"], strict=True)):
        for i in range(0, len(anchors), 5):
            for j in range(0, len(anchors), 3):
                path = vectors[index[row, anchors[i], anchors[j]]]
                path = (path - path.mean()) / (path.var(correction=0) + 1e-5).sqrt()
                expected = 2 * weight[kinds[i], kinds[j]] @ path
                torch.testing.assert_close(bias[:, row, :, i, j], expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("path_bias", ["labels", "directions", "none"])
@torch.no_grad()
def test_only_the_paths_tell_a_reentrancy_from_a_repetition(build, toy_data, path_bias):
    model = build(toy_data, path_bias=path_bias)
    if path_bias != "none":
        with_random_bias(model)
    graphs = [f"(w / want :ARG0 (o / otter) :ARG1 (s / swim :ARG0 {agent}))" for agent in ("o", "(p / otter)")]
    inputs = line_batch(model, *graphs)["net_input"]
    assert torch.equal(*inputs["src_tokens"])
    assert torch.allclose(*model(**inputs)[0], atol=1e-4) == (path_bias == "none")


@torch.no_grad()
def test_directions_and_unknown_labels_share_one_bias(build, toy_data):
    def bias(model, role):
        return model.encoder.path_bias(line_batch(model, f"(w / want :{role} (o / otter))")["net_input"]["graphs"])

    model = with_random_bias(build(toy_data, edge_unk_rate=1.0))
    unknown = bias(model, "ARG9")
    assert not torch.allclose(bias(model, "ARG0"), unknown, atol=1e-3)
    torch.testing.assert_close(bias(model.train(), "ARG0"), unknown)
    model.eval().encoder.path_bias.labelled = False
    torch.testing.assert_close(bias(model, "ARG0"), unknown)


@torch.no_grad()
def test_search_scores_are_those_of_each_graph_decoded_alone(build, toy_data, tiny_flan):
    model = with_random_bias(build(toy_data, tiny_flan))
    sample = stored_batch(model, toy_data)
    dictionary = Dictionary()
    for word in "abcdef":
        dictionary.add_symbol(word)
    # The prefixes end the graphs at different steps, so that the batch shrinks during the search.
    prefixes = torch.tensor([[20, 21, 22, 23], [20, EOS, PAD, PAD], [20, PAD, PAD, PAD], [21, 22, EOS, PAD], [9] * 4])
    generator = SequenceGenerator([model], dictionary, beam_size=3, max_len_b=8)
    results = search(generator, [model], sample, model.codec, prefix_tokens=prefixes)
    assert len({len(hypotheses[0]["tokens"]) for hypotheses in results}) > 2
    store = Store(store_path(toy_data, "valid"), model.codec.manifest.fingerprint)
    for number, hypotheses in enumerate(results):
        for hypothesis in hypotheses:
            tokens = hypothesis["tokens"]
            log_probs = model(tokens.roll(1)[None], **model.codec.inputs([store[number]])[0])[0][0]
            expected = log_probs.gather(1, tokens[:, None])[:, 0]
            torch.testing.assert_close(hypothesis["positional_scores"], expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("rank", [0, 2])
def test_every_trained_weight_gets_a_finite_gradient_in_bfloat16(build, toy_data, rank, device):
    from fairseq.utils import apply_to_sample

    model = build(toy_data, lora_rank=rank).train().to(device)
    sample = apply_to_sample(lambda tensor: tensor.to(device), stored_batch(model, toy_data, 2))
    with torch.autocast(device, dtype=torch.bfloat16):
        log_probs = model(**sample["net_input"])[0]
    log_probs.gather(-1, sample["target"].unsqueeze(-1)).sum().backward()
    for name, weight in model.named_parameters():
        assert weight.requires_grad == (not rank or "lora_" in name or "path_bias" in name), name
        assert not weight.requires_grad or weight.grad.isfinite().all(), name
    assert model.encoder.path_bias.weight.grad.any()


@torch.no_grad()
def test_attention_is_reported_between_nodes(build, toy_data):
    model = build(toy_data)
    inputs = line_batch(model, "(w / want :ARG0 (o / otter) :ARG1 (s / swim))", "(o / otter)")["net_input"]
    encoded = model.encode(inputs, inspect=True)
    assert encoded.padding.tolist() == [[False, False, False], [False, True, True]]
    pieces = model.encoder(inputs["src_tokens"], inputs["src_lengths"], inputs["graphs"], inspect=True)["attention"]
    otter, swim = (inputs["graphs"]["anchors"][0].eq(1 + node) for node in (1, 2))
    expected = pieces[0][:, :, otter][..., swim].sum(-1).mean(-1)
    torch.testing.assert_close(encoded.details["attention"][0, :, :, 1, 2], expected)


def test_a_model_that_is_not_there_is_named(build, toy_data, tmp_path):
    with pytest.raises(UserError, match=r"cannot load --t5-model .*absent: give the name of a model.*no such folder"):
        build(toy_data, tmp_path / "absent")


def test_which_models_form_an_ensemble(build, toy_data):
    codec = build(toy_data, path_bias="none").codec
    joined = codec.joined(build(toy_data, max_source_pieces=300).codec)
    assert (joined.needs.paths, joined.max_source_pieces) == (True, 300)
    with pytest.raises(UserError, match="the same --linearization and --source-prefix"):
        codec.joined(build(toy_data, source_prefix="say:").codec)


def test_float16_is_refused(build, toy_data):
    model = build(toy_data)
    with pytest.raises(UserError, match="--autocast-bf16"):
        model.half()
    with pytest.raises(UserError, match="--autocast-bf16"), torch.autocast("cpu", dtype=torch.float16):
        model(**stored_batch(model, toy_data)["net_input"])


@pytest.mark.parametrize("package", ["transformers", "tokenizers", "peft"])
def test_a_missing_extra_is_named(build, toy_data, monkeypatch, package):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(UserError, match=rf"needs {package}: pip install 'fairseq-graph\[pretrained\]'"):
        build(toy_data, lora_rank=2)


@pytest.mark.parametrize(
    ("files", "content", "message"),
    [
        ("*", None, "cannot load --t5-model"),
        ("*.safetensors", None, "cannot load --t5-model"),
        ("*.safetensors", "cut", "cannot load --t5-model"),
        ("tokenizer*", None, "has no T5 tokenizer"),
        ("config.json", '{"model_type": "bart"}', "is a bart model"),
    ],
)
def test_an_unusable_model_is_refused(build, toy_data, tiny_t5, tmp_path, files, content, message):
    folder = shutil.copytree(tiny_t5, tmp_path / "t5")
    for file in folder.glob(files):
        file.unlink() if content is None else file.write_text(content)
    with pytest.raises(UserError, match=message):
        build(toy_data, folder)
