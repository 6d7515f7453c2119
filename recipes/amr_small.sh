#!/usr/bin/env bash
# Usage: amr_small.sh DATA WORK [FAIRSEQ-TRAIN FLAGS...]
# Trains a small Graph Transformer on DATA/{train,valid,test}.amr, and writes WORK/test.hyp.
# It suits a few hundred to a few thousand graphs, and takes under 20 minutes on two cores.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
need_arguments 2 "$@"
data=$1 work=$2
shift 2
updates=${UPDATES:-3000}

fairseq-preprocess "${TASK[@]}" --graph-format penman -s amr --destdir "$work/bin" \
  --trainpref "$data/train" --validpref "$data/valid" --testpref "$data/test" \
  ${TRANSFORMS---case truecase}

# --max-tokens bounds the cost of an update whatever the size of the graphs.
train_model "$work/bin" "$work" "${TASK[@]}" --arch graph_transformer_small \
  --criterion copy_cross_entropy --dropout 0.3 --unk-rate 0.33 $(linear_schedule 0.003 "$updates") \
  --max-tokens 6000 --max-tokens-valid 20000 --stop-time-hours 0.27 \
  --eval-bleu --eval-bleu-lowercase --eval-bleu-args '{"beam": 2, "max_len_a": 3, "max_len_b": 10}' "$@"

for split in valid test; do
  write_outputs "$work/bin" "$work" $split "${TASK[@]}" --path "$work/checkpoints/checkpoint_last.pt" \
    --beam 5 --lenpen 1 --max-len-a 4 --max-len-b 20
done
fairseq-graph score "$work/test.hyp" "$data/test.amr" --graph-format penman --protocol amr --no-meteor
