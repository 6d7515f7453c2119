"""Runs a recipe, with its fairseq commands forked by `tests.commands`, which saves seconds on each."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests import commands

RECIPES = Path(__file__).parents[1] / "recipes"

# Stands on PATH for a command: it leaves the call in a folder beside itself, and waits for the result.
_RELAY = """#!/usr/bin/env bash
call=$(mktemp -d "${0%/*}/call.XXXXXX")
mkfifo "$call/status"
printf '%s\\0' "$PWD" "${0##*/}" "$@" >"$call/draft"
mv "$call/draft" "$call/words"
read -r status <"$call/status"
cat "$call/stdout"
cat "$call/stderr" >&2
exit "$status"
"""


def run_recipe(name, *arguments, cwd, **variables):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for command in ("fairseq-preprocess", "fairseq-train", "fairseq-generate"):
            (folder / command).write_text(_RELAY)
            (folder / command).chmod(0o755)
        path = os.pathsep.join([temporary, str(Path(sys.executable).parent), os.environ["PATH"]])
        env = {**os.environ, "PATH": path, "CUDA_VISIBLE_DEVICES": "", **{k: str(v) for k, v in variables.items()}}
        script = os.path.relpath(RECIPES / name, cwd)
        streams = folder / "stdout", folder / "stderr"
        with streams[0].open("w") as stdout, streams[1].open("w") as stderr:
            recipe = subprocess.Popen([script, *map(str, arguments)], cwd=cwd, env=env, stdout=stdout, stderr=stderr)
        while recipe.poll() is None:
            for words in folder.glob("call.*/words"):
                _answer(words, env)
            time.sleep(0.02)
        return subprocess.CompletedProcess(recipe.args, recipe.returncode, *(each.read_text() for each in streams))


def _answer(words, env):
    cwd, *argv, _ = words.read_text().split("\0")
    words.unlink()
    result = commands.run(*argv, cwd=cwd, env=env, check=False)
    for name, content in (("stdout", result.stdout), ("stderr", result.stderr), ("status", f"{result.status}\n")):
        words.with_name(name).write_text(content)
