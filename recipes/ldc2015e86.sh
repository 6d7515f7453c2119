#!/usr/bin/env bash
# Usage: ldc2015e86.sh DATA WORK [fairseq-train flags, which override]
#
# Cai and Lam's AMR-to-text experiment on LDC2015E86. DATA is the release's folder or its .tgz.
# WORK gets the data, checkpoints, test.hyp and test.score. See docs/paper-recipes.md.
source "$(dirname "${BASH_SOURCE[0]}")/paper.sh"
need_arguments 2 "$@"
amr_to_text LDC2015E86 "$@"
