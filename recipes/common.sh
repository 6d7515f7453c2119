# What the recipes share. Source it; it runs nothing.
set -euo pipefail

# Also right for an editable install, which fairseq cannot find by name.
USER_DIR=$(fairseq-graph --user-dir)
TASK=(--user-dir "$USER_DIR" --task graph2seq)

# need_arguments COUNT "$@": with fewer arguments, print the calling script's opening comment and stop.
need_arguments() {
  if (($# <= $1)) || [[ $2 == -* ]]; then
    sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" >&2
    exit 2
  fi
}

# train_model BIN WORK FLAGS...: train on one device into WORK/checkpoints, or resume there.
# Writes WORK/train.log, and the validation curve to WORK/curve.tsv.
train_model() {
  local bin=$1 work=$2
  shift 2
  mkdir -p "$work"
  fairseq-train "$bin" --save-dir "$work/checkpoints" --distributed-world-size 1 --num-workers 0 \
    --log-format json --log-interval 100 "$@" 2>&1 | tee -a "$work/train.log" |
    { grep -a --line-buffered -E '"valid_loss"|^error|Error|error:' || true; } ||
    { echo "training failed: see $work/train.log" >&2; return 1; }
  validation_curve <"$work/train.log" >"$work/curve.tsv"
}

# validation_curve < LOG: a table of each validation's update, loss and further metrics.
validation_curve() {
  awk -F'"' '/"valid_loss"/ {
    names = "update"; values = ""
    for (i = 2; i < NF; i += 2) {
      if ($i == "valid_num_updates") update = $(i + 2)
      else if ($i ~ /^valid_/ && $i !~ /^valid_(wps|wpb|bsz|ppl|best_.*)$/) {
        names = names "\t" substr($i, 7); values = values "\t" $(i + 2)
      }
    }
    if (!rows++) print names
    print update values
  }'
}

# write_outputs BIN WORK SPLIT FLAGS...: run fairseq-generate, and write WORK/SPLIT.hyp in input order.
write_outputs() {
  local bin=$1 work=$2 split=$3
  shift 3
  fairseq-generate "$bin" --gen-subset "$split" --num-workers 0 --no-progress-bar "$@" \
    >"$work/$split.log" 2>&1 || { tail -n 5 "$work/$split.log" >&2; return 1; }
  grep -a '^D-' "$work/$split.log" | cut -c3- | sort -n -s -k1,1 | cut -f3- >"$work/$split.hyp"
}

# run_helper FILE ARGUMENTS...: run a Python file of this folder with the Python that has the package.
run_helper() {
  local python
  python=$(dirname "$(realpath "$(command -v fairseq-graph)")")/python
  [[ -x $python ]] || python=python3
  "$python" "$(dirname "${BASH_SOURCE[0]}")/$1" "${@:2}"
}

# linear_schedule RATE UPDATES: the flags for Adam with a linear rise and fall, and five validations.
linear_schedule() {
  echo --optimizer fused_adam --adam-betas 0.9,0.98 --weight-decay 0.01 --clip-norm 1 --label-smoothing 0.1 \
    --lr "$1" --lr-scheduler polynomial_decay --warmup-updates $(($2 / 10)) --total-num-update "$2" \
    --max-update "$2" --save-interval-updates $((($2 + 4) / 5)) --validate-interval-updates $((($2 + 4) / 5)) \
    --keep-interval-updates 1 --validate-interval 100000 --save-interval 100000 --no-epoch-checkpoints
}

# Sizes for some tens of thousands of examples, under the names that fairseq's Transformer shares.
MEDIUM_SIZES=(--encoder-layers 4 --encoder-embed-dim 256 --encoder-ffn-embed-dim 512 --encoder-attention-heads 4
  --decoder-layers 4 --decoder-embed-dim 256 --decoder-ffn-embed-dim 512 --decoder-attention-heads 4)
MEDIUM_GRAPH_TRANSFORMER=(--arch graph_transformer_small --criterion copy_cross_entropy
  --node-embed-dim 256 --token-embed-dim 256 --relation-dim 64)

# in_parallel JOBS FUNCTION ITEMS...: call the function on each item, JOBS at a time. A failure stops no other call,
# so check what they wrote. Each call leads a process group, so that an interrupt can end all of it.
in_parallel() {
  local item
  trap 'for job in $(jobs -p); do kill -- "-$job" 2>/dev/null || true; done' EXIT
  for item in "${@:3}"; do
    while (($(jobs -rp | wc -l) >= $1)); do sleep 0.2; done
    set -m
    "$2" "$item" </dev/null &
    set +m
  done
  wait
}
