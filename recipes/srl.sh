#!/usr/bin/env bash
# Usage: recipes/srl.sh DATA WORK [fairseq-train flags]
#
# Trains a role labeller on nine tenths of the English dev file of Universal Propositions 1.0, chooses its
# checkpoint on the rest, exports it to WORK/model, and scores the test file with given predicates.
# DATA holds en_ewt-up-dev.conllu and en_ewt-up-test.conllu. The default is the BiLSTM with the GCN; add
#   --arch srl_birnn_small                       for the plain BiLSTM,
#   --arch srl_lisa_small                        for LISA, which is also scored with the gold parse, or
#   --bert-model google-bert/bert-base-uncased   for BERT features.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
source "$(dirname "${BASH_SOURCE[0]}")/propositions.sh"
need_arguments 2 "$@"
data=$1 work=$2
shift 2

prepare_propositions "$data" "$work"

if [[ $* == *srl_lisa* ]]; then
  # LISA predicts the tags that the others read, and passes over a sentence only once.
  parses=(own given)
  flags=(--max-tokens 600 --max-update 1600 --total-num-update 1600)
else
  parses=(own)
  flags=(--node-features upos,xpos --max-tokens 2000 --max-update 825 --total-num-update 825)
fi
train_model "$work/bin" "$work" "${TASK[@]}" --arch srl_birnn_gcn_small --criterion role_cross_entropy \
  --optimizer adam --adam-betas '(0.9, 0.98)' --lr 0.004 --lr-scheduler polynomial_decay --warmup-updates 50 \
  --clip-norm 1 --seed 1 --best-checkpoint-metric f1 --maximize-best-checkpoint-metric \
  --no-epoch-checkpoints "${flags[@]}" "$@"
fairseq-graph export "$work/checkpoints/checkpoint_best.pt" "$work/model" --data "$work/bin"

for parse in "${parses[@]}"; do
  name=test
  [[ $parse == own ]] || name=test-gold-parse
  fairseq-graph label "$work/model" "$work/test.conllu" --graph-format propositions --parse "$parse" \
    --output-format roles >"$work/$name.hyp"
  echo "$work/$name.hyp"
  fairseq-graph score "$work/$name.hyp" "$work/test.conllu" --graph-format propositions
done
