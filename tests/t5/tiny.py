"""A tiny, randomly initialised T5 with its tokenizer, so that no test downloads anything."""

import string

_WORDS = ["the", "a", "is", "of", "in", "to", "and", "otter", "want", "swim", "port", "depth", "ARG"]


def save_tiny_t5(folder, *, flan=False):
    """Write a model that `--t5-model` accepts. With `flan` it is gated, and its output layer is its own."""
    import torch
    from transformers import T5Config, T5ForConditionalGeneration, T5Tokenizer

    # Like T5's, the alphabet lacks some ASCII and most accents.
    characters = [c for c in string.ascii_letters + string.digits + string.punctuation + "áé" if c not in "<\\^`{}~"]
    vocabulary = [(token, 0.0) for token in ("<pad>", "</s>", "<unk>")] + [("▁", -3.0), ("▁(", -4.0)]
    vocabulary += [(character, -5.0) for character in characters]
    vocabulary += [(f"▁{word}", -6.0) for word in _WORDS]
    vocabulary += [(f"<extra_id_{number}>", 0.0) for number in reversed(range(100))]
    T5Tokenizer(vocab=vocabulary, extra_ids=100).save_pretrained(folder)

    config = T5Config(
        vocab_size=len(vocabulary) + 5,
        d_model=32,
        d_kv=12,
        d_ff=48,
        num_layers=2,
        num_decoder_layers=3 if flan else 2,
        num_heads=4,
        relative_attention_num_buckets=16,
        relative_attention_max_distance=24,
        feed_forward_proj="gated-gelu" if flan else "relu",
        tie_word_embeddings=not flan,
        decoder_start_token_id=0,
    )
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        model = T5ForConditionalGeneration(config)
        if flan:
            model.lm_head.weight = torch.nn.Parameter(0.2 * torch.randn_like(model.shared.weight))
        for name, weight in model.named_parameters():  # At their initial values these would hide mistakes.
            if "layer_norm" in name or "relative_attention_bias" in name:
                weight += 0.3 * torch.randn_like(weight)
    model.save_pretrained(folder)
    return folder
