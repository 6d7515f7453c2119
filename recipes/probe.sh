#!/usr/bin/env bash
# Usage: recipes/probe.sh DATA WORK [fairseq-graph probe flags]
#
# Probes the layers of BERT for tags, dependencies and roles, on the split that srl.sh trains on.
# DATA holds en_ewt-up-dev.conllu and en_ewt-up-test.conllu. Prints a table, and draws WORK/probe.png.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
source "$(dirname "${BASH_SOURCE[0]}")/propositions.sh"
need_arguments 2 "$@"
data=$1 work=$2
shift 2

prepare_propositions "$data" "$work"
fairseq-graph probe "$work/bin" --bert-model google-bert/bert-base-uncased --output "$work/probe.png" "$@"
