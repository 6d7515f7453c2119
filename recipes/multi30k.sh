#!/usr/bin/env bash
# Usage: [TARGET=de|cs] multi30k.sh DATA WORK [FAIRSEQ-TRAIN FLAGS...]
# Trains the Graph Transformer to translate English dependency trees, and writes WORK/test.hyp.
# DATA holds {train,valid,test}.en as CoNLL-U, and .de or .cs as raw text. UPDATES sets the length of training.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
need_arguments 2 "$@"
data=$1 work=$2 target=${TARGET:-de}
shift 2

fairseq-preprocess "${TASK[@]}" --graph-format conllu -s en -t "$target" --destdir "$work/bin" --workers 2 \
  --trainpref "$data/train" --validpref "$data/valid" --testpref "$data/test" --bpe-joint --bpe-merges 8000

train_model "$work/bin" "$work" "${TASK[@]}" "${MEDIUM_GRAPH_TRANSFORMER[@]}" "${MEDIUM_SIZES[@]}" \
  --dropout 0.3 --unk-rate 0.1 --batch-size 256 $(linear_schedule 0.003 "${UPDATES:-5000}") "$@"

for split in valid test; do
  write_outputs "$work/bin" "$work" $split "${TASK[@]}" --path "$work/checkpoints/checkpoint_last.pt" \
    --beam 5 --max-len-b 80 --batch-size 256
done
fairseq-graph score "$work/test.hyp" "$data/test.$target" --no-meteor
