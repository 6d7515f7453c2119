"""A small grammar of AMR graphs with their sentences, for the demo and the tests.

Who does what to whom is told by the edges alone. Some graphs are reentrant, and no name is shared
between splits, so names can only be copied.
"""

import random
from collections.abc import Iterator
from itertools import count, product
from pathlib import Path
from typing import NamedTuple

__all__ = ["write_corpus"]

_ANIMALS = ("otter", "heron", "badger", "fox", "gull", "seal", "hare", "crab", "owl", "toad")
_QUALITIES = ("old", "shy", "brave", "sleepy", "clever", "hungry")
_ACTIONS = ("follow", "greet", "help", "paint", "visit", "warn", "thank", "trust")
_WISHES = ("want", "need", "expect")
_PLACES = ("harbour", "meadow", "forest", "garden")
_NAME_PARTS = (
    ("B", "D", "F", "H", "K", "L", "M", "N", "P", "R", "S", "T", "V", "Z"),
    ("a", "e", "i", "o", "u"),
    ("l", "m", "n", "r", "s", "v", "nd", "lk"),
    ("a", "o", "in", "us", "el", "eth"),
)


class _Phrase(NamedTuple):
    variable: str
    amr: str
    words: str


def write_corpus(folder: Path, *, train: int, valid: int, test: int, seed: int = 1) -> None:
    """Write `train.amr`, `valid.amr` and `test.amr`, with no sentence twice."""
    rng = random.Random(seed)
    names = ["".join(parts) for parts in product(*_NAME_PARTS)]
    rng.shuffle(names)
    seen: set[str] = set()
    folder.mkdir(parents=True, exist_ok=True)
    for number, (split, size) in enumerate({"train": train, "valid": valid, "test": test}.items()):
        records: list[str] = []
        while len(records) < size:
            amr, sentence = _Grammar(rng, names[number::3]).sentence()
            if sentence not in seen:
                seen.add(sentence)
                records.append(f"# ::id {split}.{len(records) + 1}\n# ::snt {sentence}\n{amr}\n")
        (folder / f"{split}.amr").write_text("\n".join(records), encoding="utf-8")


class _Grammar:
    """Draws one sentence."""

    def __init__(self, rng: random.Random, names: list[str]) -> None:
        self.rng, self.names = rng, names
        self.variables: Iterator[str] = (f"v{number}" for number in count(1))

    def sentence(self) -> tuple[str, str]:
        agent, patient, action = self.being(), self.being(), self.rng.choice(_ACTIONS)
        shape = self.rng.choice(("plain", "plain", "control", "raising", "reflexive"))
        if shape == "plain":
            verb, roles, rest = action, [f":ARG0 {agent.amr}", f":ARG1 {patient.amr}"], patient.words
        elif shape == "reflexive":
            verb, roles, rest = action, [f":ARG0 {agent.amr}", f":ARG1 {agent.variable}"], "itself"
        else:
            doer, done = (agent.variable, patient.amr) if shape == "control" else (patient.amr, agent.variable)
            wished = self.node(f"{action}-01", f":ARG0 {doer}", f":ARG1 {done}")
            verb, roles = self.rng.choice(_WISHES), [f":ARG0 {agent.amr}", f":ARG1 {wished.amr}"]
            rest = f"to {action} {patient.words}" if shape == "control" else f"{patient.words} to {action} it"
        negated = self.rng.random() < 0.25
        if negated:
            roles.append(":polarity -")
        if self.rng.random() < 0.3:
            place = self.rng.choice(_PLACES)
            roles.append(f":location {self.node(place).amr}")
            rest += f" in the {place}"
        # The order in which roles are written says nothing.
        self.rng.shuffle(roles)
        words = f"{agent.words} {f'does not {verb}' if negated else f'{verb}s'} {rest}."
        return self.node(f"{verb}-01", *roles).amr, words[0].upper() + words[1:]

    def being(self) -> _Phrase:
        animal = self.rng.choice(_ANIMALS)
        if self.rng.random() < 0.35:
            name = self.rng.choice(self.names)
            named = self.node("name", f':op1 "{name}"')
            return self.node(animal, f":name {named.amr}")._replace(words=f"{name} the {animal}")
        if self.rng.random() < 0.5:
            quality = self.rng.choice(_QUALITIES)
            return self.node(animal, f":mod {self.node(quality).amr}")._replace(words=f"the {quality} {animal}")
        return self.node(animal)._replace(words=f"the {animal}")

    def node(self, concept: str, *roles: str) -> _Phrase:
        variable = next(self.variables)
        return _Phrase(variable, f"({' '.join((variable, '/', concept, *roles))})", concept)
