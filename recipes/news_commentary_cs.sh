#!/usr/bin/env bash
# Usage: news_commentary_cs.sh DATA WORK [fairseq-train flags, which override]
#
# Cai and Lam's English-Czech translation from dependency trees, on News Commentary v11.
# DATA holds WMT16's training-parallel-nc-v11, dev and test, as folders or .tgz files, which spaCy
# parses (the `parse` extra, and the model in SPACY_MODEL); or it holds trees that are already parsed.
# WORK gets the data, checkpoints, test.hyp and test.score. See docs/paper-recipes.md.
source "$(dirname "${BASH_SOURCE[0]}")/paper.sh"
need_arguments 2 "$@"
tree_to_text cs "$@"
