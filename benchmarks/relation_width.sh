#!/usr/bin/env bash
# Usage: relation_width.sh TREES WORK [fairseq-train flags, which override]
#
# Trains the paper's model with a wide and a narrow relation encoder, side by side, and prints the best validation
# loss of each. TREES is a deptree file with no blank lines; every tenth tree of up to 50 words is held out.
source "$(dirname "${BASH_SOURCE[0]}")/../recipes/common.sh"
need_arguments 2 "$@"
trees=$1 work=$2
shift 2

mkdir -p "$work"
WORK=$work awk '{ record = record $0 "\n" } NR % 4 == 1 { words = NF }
  NR % 4 == 0 {
    if (words <= 50) printf "%s", record >(ENVIRON["WORK"] (++kept % 10 ? "/train" : "/valid"))
    record = ""
  }' "$trees"
fairseq-preprocess "${TASK[@]}" --graph-format deptree --trainpref "$work/train" --validpref "$work/valid" \
  --thresholdsrc 5 --thresholdtgt 5 --destdir "$work/bin" >"$work/preprocess.log" 2>&1 ||
  { tail -n 5 "$work/preprocess.log" >&2; exit 1; }

jobs=()
for dim in 256 64; do
  rm -f "$work/$dim/train.log"
  train_model "$work/bin" "$work/$dim" "${TASK[@]}" --arch graph_transformer --relation-dim $dim \
    --criterion copy_cross_entropy --optimizer adam --adam-eps 1e-6 --weight-decay 1e-4 --clip-norm 1 \
    --lr 3e-4 --lr-scheduler polynomial_decay --warmup-updates 100 --total-num-update 600 --max-update 600 \
    --batch-size 64 --no-save "$@" >/dev/null &
  jobs+=($!)
done
for job in "${jobs[@]}"; do wait "$job"; done
for dim in 256 64; do
  tail -n +2 "$work/$dim/curve.tsv" | LC_ALL=C sort -g -k2,2 |
    awk -v dim=$dim 'NR == 1 { print "--relation-dim " dim ": " $2 " bits a token, at update " $1 }'
done
