#!/usr/bin/env bash
# The lecture's reordering task: a BiRNN+GCN puts shuffled letters back in order, from edges of which half are fake.
#
#   reordering.sh OUT [fairseq-train flags]
#
# Makes its own data, and trains one model with the edges and one without, side by side on two cores.
# Writes OUT/test.ref, OUT/gcn/test.hyp, OUT/no-edges/test.hyp and the plot OUT/gates.png. Run it again to resume.
# For another size, set UPDATES (2000), TRAIN_SIZE (25000) or TEST_SIZE (1000), and use a new OUT.
source "$(dirname "$0")/common.sh"
need_arguments 1 "$@"
OUT=$1 UPDATES=${UPDATES:-2000}
shift
export OMP_NUM_THREADS=${OMP_NUM_THREADS:-1}

# Letters repeat, and further GCN layers tell them apart by their neighbours.
TRAIN=(
  --arch birnn_gcn_tiny --gcn-layers 3 --decoder-type gru --decoder-layers 1
  --edge-dropout 0 --unk-rate 0 --no-char-cnn --criterion copy_cross_entropy
  --optimizer adam --lr 0.005 --clip-norm 1 --batch-size 64 --batch-size-valid 250 --seed 1
  --lr-scheduler polynomial_decay --warmup-updates $((UPDATES / 40))
  --total-num-update "$UPDATES" --max-update "$UPDATES"
  --save-interval-updates $(((UPDATES + 24) / 25)) --no-epoch-checkpoints
  --save-interval 1000000 --validate-interval 1000000 "$@"
)

run_model() {
  local work=$OUT/$1 control=()
  [[ $1 == gcn ]] || control=(--control "$1")
  mkdir -p "$work"
  rm -f "$work/test.hyp"
  [[ -f $work/bin/manifest.json ]] ||
    fairseq-preprocess "${TASK[@]}" --graph-format jsonl -s jsonl --tokenize none --no-paths "${control[@]}" \
      --trainpref "$OUT/train" --validpref "$OUT/valid" --testpref "$OUT/test" --destdir "$work/bin" \
      >"$work/preprocess.log" 2>&1 || { tail -n 1 "$work/preprocess.log" >&2; return 1; }
  [[ -f $work/curve.tsv ]] || train_model "$work/bin" "$work" "${TASK[@]}" "${TRAIN[@]}" |
    while read -r line; do echo "$1: ${line##* | }" >&2; done
  # Greedy, because fairseq ends a search once --beam outputs have ended. Beside a model's one sure output, the rest
  # of the beam is junk that ends early.
  write_outputs "$work/bin" "$work" test "${TASK[@]}" --path "$work/checkpoints/checkpoint_best.pt" \
    --beam 1 --max-len-b 20 --batch-size 250
}

[[ -f $OUT/train.ref ]] ||
  run_helper reordering_data.py "$OUT" --train "${TRAIN_SIZE:-25000}" --held-out "${TEST_SIZE:-1000}"
in_parallel 2 run_model gcn no-edges
[[ -f $OUT/gcn/test.hyp && -f $OUT/no-edges/test.hyp ]]
run_helper reordering_gates.py "$OUT/gcn/bin" "$OUT/gcn/checkpoints" "$OUT" 2>"$OUT/gates.log" ||
  { tail -n 5 "$OUT/gates.log" >&2; exit 1; }
fairseq-graph score "$OUT/gcn/test.hyp" "$OUT/test.ref" --compare "$OUT/no-edges/test.hyp" --no-meteor
