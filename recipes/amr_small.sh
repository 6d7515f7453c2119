#!/usr/bin/env bash
# Usage: amr_small.sh DATA WORK [FAIRSEQ-TRAIN FLAGS...]
# Trains two small Graph Transformers side by side on DATA/{train,valid,test}.amr, and writes the outputs of their
# ensemble to WORK/valid.hyp and WORK/test.hyp. It suits a few hundred to a few thousand graphs, and takes under
# 20 minutes on two cores. UPDATES sets the length of training.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
need_arguments 2 "$@"
data=$1 work=$2 overrides=("${@:3}")

fairseq-preprocess "${TASK[@]}" --graph-format penman -s amr --destdir "$work/bin" \
  --trainpref "$data/train" --validpref "$data/valid" --testpref "$data/test" \
  --anonymize --case lower --thresholdsrc 2 --thresholdtgt 2

# --max-tokens bounds the cost of an update whatever the size of the graphs. A slow machine stops at 15 minutes.
train_seed() {
  rm -f "$work/seed$1/curve.tsv"
  OMP_NUM_THREADS=1 train_model "$work/bin" "$work/seed$1" "${TASK[@]}" --arch graph_transformer_small --seed "$1" \
    --criterion copy_cross_entropy $(linear_schedule 0.005 "${UPDATES:-2600}") --weight-decay 0.1 \
    --max-tokens 6000 --stop-time-hours 0.25 "${overrides[@]}"
}
in_parallel 2 train_seed 1 2
[[ -f $work/seed1/curve.tsv && -f $work/seed2/curve.tsv ]] || exit 1

ensemble=$work/seed1/checkpoints/checkpoint_last.pt:$work/seed2/checkpoints/checkpoint_last.pt
for split in valid test; do
  write_outputs "$work/bin" "$work" $split "${TASK[@]}" --path "$ensemble" --beam 5 --max-len-a 4 --max-len-b 20
done
fairseq-graph score "$work/test.hyp" "$data/test.amr" --graph-format penman --protocol amr --no-meteor
