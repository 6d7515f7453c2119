"""Seeded dependency trees with targets, shaped like news text: projective, with Zipf's law for labels and words."""

import random
from functools import cache
from itertools import accumulate

MEAN_WORDS, LABELS, SOURCE_WORDS, TARGET_WORDS = 23, 44, 100_000, 16_000
_SYLLABLES = [consonant + vowel for consonant in "bdfghklmnprstvwz" for vowel in "aeiou"]


def write_trees(path, count, *, seed=1, sizes=()):
    """Write a deptree file. Sizes are random, or cycle through the given numbers of words and target tokens."""
    rng = random.Random(seed)
    with open(path, "w", encoding="utf-8") as file:
        for number in range(count):
            size, length = sizes[number % len(sizes)] if sizes else _random_sizes(rng)
            heads = _heads(rng, size)
            labels = [f"rel{rank}" for rank in _zipf(rng, LABELS, size, exponent=1.3)]
            labels[heads.index(0)] = "ROOT"
            source, target = map(_word, _zipf(rng, SOURCE_WORDS, size)), map(_word, _zipf(rng, TARGET_WORDS, length))
            file.writelines(" ".join(line) + "\n" for line in (labels, map(str, heads), source, target))


def _random_sizes(rng):
    words = 1 + int(rng.gammavariate(3.5, MEAN_WORDS / 3.5))
    return words, max(1, round(words * rng.gauss(1.3, 0.2)))


def _heads(rng, size):
    """Each phrase picks a head, and cuts the words on either side into phrases that depend on it."""
    heads, phrases = [0] * size, [(0, size, 0)]
    while phrases:
        start, stop, parent = phrases.pop()
        head = start + int(rng.random() ** 2 * (stop - start))
        heads[head] = parent
        for left, right in ((start, head), (head + 1, stop)):
            while left < right:
                cut = left + 1 + int(rng.random() * (right - left))
                phrases.append((left, cut, head + 1))
                left = cut
    return heads


def _zipf(rng, ranks, count, exponent=1.0):
    return rng.choices(range(ranks), cum_weights=_cumulative_weights(ranks, exponent), k=count)


@cache
def _cumulative_weights(ranks, exponent):
    return list(accumulate(rank**-exponent for rank in range(1, ranks + 1)))


@cache
def _word(rank):
    """Rarer words are longer."""
    rest, syllable = divmod(rank, len(_SYLLABLES))
    return _SYLLABLES[syllable] + (_word(rest) if rest else "")
