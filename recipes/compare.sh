#!/usr/bin/env bash
# Train several encoders and controls on one corpus with an equal budget, and print a table with significance.
#
#   compare.sh DATA WORK PREPROCESS_FLAGS... [-- TRAIN_FLAGS...]
#   JOBS=2 compare.sh multi30k work --graph-format conllu -s en -t de --bpe-merges 8000 -- --seed 2
#
# DATA holds train, valid and test, with the endings of -s and -t; --trainpref and the like name other files.
# Writes WORK/table.md, and valid.hyp, test.hyp and curve.tsv in WORK/ROW. Run it again to resume, or to add rows.
#
#   ROWS      names from the row file (default: the lecture's encoders, the Graph Transformer and four controls)
#   ROW_FILE  your own rows, laid out as compare_rows.txt; ROWS then defaults to all of them
#   BASELINE  the row to test all others against (default: each row's own, if it is in ROWS, else the first)
#   UPDATES   updates for each row (3000), of BATCH examples (64), at the peak learning rate LR (0.002)
#   WIDTH     the size of states and word vectors (256); if empty, each architecture's own
#   JOBS      rows to train at once (1)
#   GENERATE  further flags for fairseq-generate, and SCORE for fairseq-graph score, such as --protocol amr
source "$(dirname "$0")/common.sh"
need_arguments 3 "$@"
DATA=$1 WORK=$2
shift 2

DEFAULT_ROWS="birnn birnn_gcn cnn cnn_gcn bow bow_gcn gcn latent_graph graph_transformer transformer_no_relations
  birnn_gcn_no_edges birnn_gcn_shuffled_edges birnn_gcn_no_edge_labels birnn_linearized"
UPDATES=${UPDATES:-3000} BATCH=${BATCH:-64} JOBS=${JOBS:-1} WIDTH=${WIDTH-256}

fail() {
  echo "compare.sh: $*" >&2
  exit 2
}

for name in UPDATES BATCH JOBS; do
  [[ ${!name} =~ ^[1-9][0-9]*$ ]] || fail "$name must be a whole number above 0, not '${!name}'"
done
cores=$(getconf _NPROCESSORS_ONLN)
((JOBS == 1)) || export OMP_NUM_THREADS=${OMP_NUM_THREADS:-$((cores > JOBS ? cores / JOBS : 1))}

PREPROCESS=(--trainpref "$DATA/train" --validpref "$DATA/valid" --testpref "$DATA/test")
while (($#)) && [[ $1 != -- ]]; do
  if [[ $1 == --*=* ]]; then PREPROCESS+=("${1%%=*}" "${1#*=}"); else PREPROCESS+=("$1"); fi
  shift
done
USER_FLAGS=("${@:2}")
read -ra GENERATE_FLAGS <<<"${GENERATE:-}"
read -ra SCORE_FLAGS <<<"${SCORE:-}"

every=$(((UPDATES + 4) / 5))
TRAIN=(
  --criterion copy_cross_entropy --label-smoothing 0.1 --dropout 0.1 --unk-rate 0.05 --seed 1
  --optimizer fused_adam --adam-betas '(0.9, 0.98)' --lr "${LR:-0.002}" --clip-norm 1 --batch-size "$BATCH"
  --lr-scheduler polynomial_decay --warmup-updates $((UPDATES / 10))
  --total-num-update "$UPDATES" --max-update "$UPDATES"
  --save-interval-updates "$every" --keep-interval-updates 1 --no-epoch-checkpoints
  --save-interval 1000000 --validate-interval 1000000
)
[[ -z $WIDTH ]] || TRAIN+=(
  --encoder-embed-dim "$WIDTH" --node-embed-dim "$WIDTH" --decoder-embed-dim "$WIDTH" --token-embed-dim "$WIDTH"
  --decoder-ffn-embed-dim $((2 * WIDTH))
)

# preprocess_value FLAG [ITS_OTHER_NAME]: the flag's last value.
preprocess_value() {
  local word previous= value=
  for word in "${PREPROCESS[@]}"; do
    [[ $previous != "$1" && $previous != "${2:-$1}" ]] || value=$word
    previous=$word
  done
  echo "$value"
}

declare -A AGAINST TRAIN_FLAGS PREPROCESS_FLAGS
read_rows() {
  local file=${ROW_FILE:-$(dirname "$0")/compare_rows.txt} name against train preprocess number=0 known=() words
  [[ -f $file ]] || fail "ROW_FILE: $file does not exist"
  while IFS='|' read -r name against train preprocess || [[ -n $name ]]; do
    number=$((number + 1))
    read -r name <<<"$name"
    [[ -n $name && $name != \#* ]] || continue
    [[ $name =~ ^[[:alnum:]][[:alnum:]_+-]*$ && -n $train ]] ||
      fail "$file:$number: expected NAME | AGAINST | TRAIN FLAGS | PREPROCESS FLAGS, with a name of letters and digits"
    [[ -z ${TRAIN_FLAGS[$name]:-} ]] || fail "$file:$number: there is already a row named $name"
    known+=("$name")
    read -r "AGAINST[$name]" <<<"$against"
    read -ra words <<<"$train" && TRAIN_FLAGS[$name]=${words[*]}
    read -ra words <<<"$preprocess" && PREPROCESS_FLAGS[$name]=${words[*]}
  done < <(sed $'1s/^\xef\xbb\xbf//; s/\r$//' "$file")
  [[ -z ${ROW_FILE:-} ]] || DEFAULT_ROWS=${known[*]}
  read -d '' -ra NAMES <<<"${ROWS:-$DEFAULT_ROWS}" || true
  ((${#NAMES[@]})) || fail "there are no rows to train"
  for name in "${NAMES[@]}"; do
    [[ -n ${TRAIN_FLAGS[$name]:-} ]] || fail "ROWS: $file has no row $name; it has ${known[*]}"
    against=${AGAINST[$name]}
    [[ -z $against || -n ${TRAIN_FLAGS[$against]:-} ]] || fail "$file: $name is against $against, which is no row"
  done
  [[ -z $(printf '%s\n' "${NAMES[@]}" | sort | uniq -d) ]] || fail "ROWS names a row twice"
  [[ -z ${BASELINE:-} || " ${NAMES[*]} " == *" $BASELINE "* ]] || fail "BASELINE must be one of ${NAMES[*]}"
}

# data_of ROW: rows with the same preprocessing share a folder.
data_of() {
  echo "$WORK/_data/bin$(tr -cs '[:alnum:]\n' - <<<"${PREPROCESS_FLAGS[$1]}")"
}

# claim FOLDER PRODUCT SETTINGS...: what was made with other settings must not slip into the table.
claim() {
  local settings=$1.settings
  [[ ! -e $2 || $(cat "$settings" 2>/dev/null) == "${*:3}" ]] ||
    fail "$1 was made with other settings (see $settings): remove it, or choose another WORK"
  mkdir -p "$(dirname "$1")"
  echo "${*:3}" >"$settings"
}

binarize() {
  local bin flags
  bin=$(data_of "$1")
  read -ra flags <<<"${PREPROCESS_FLAGS[$1]}"
  [[ -f $bin/manifest.json ]] ||
    fairseq-preprocess "${TASK[@]}" "${PREPROCESS[@]}" "${flags[@]}" --destdir "$bin" >"$bin.log" 2>&1 ||
    { tail -n 1 "$bin.log" >&2; return 1; }
}

train_row() {
  local work=$WORK/$1 bin flags split
  bin=$(data_of "$1")
  read -ra flags <<<"${TRAIN_FLAGS[$1]}"
  [[ ${TRAIN_FLAGS[$1]} != *latent_graph* ]] || flags=(--latent-anneal-updates $((UPDATES / 2)) "${flags[@]}")
  if [[ ! -f $work/curve.tsv ]]; then
    train_model "$bin" "$work" "${TASK[@]}" "${TRAIN[@]}" "${flags[@]}" "${USER_FLAGS[@]}" |
      while read -r line; do echo "$1: ${line##* | }" >&2; done
  fi
  for split in valid test; do
    [[ -f $work/$split.hyp ]] || write_outputs "$bin" "$work" "$split" "${TASK[@]}" \
      --path "$work/checkpoints/checkpoint_best.pt" --beam 4 --batch-size "$BATCH" "${GENERATE_FLAGS[@]}"
  done
}

score_row() {
  local against=${BASELINE:-${AGAINST[$1]}} source target split prefix references comparison
  [[ -n $against && " ${NAMES[*]} " == *" $against "* ]] || against=${NAMES[0]}
  source=$(preprocess_value -s --source-lang) target=$(preprocess_value -t --target-lang)
  for split in valid test; do
    prefix=$(preprocess_value "--${split}pref") comparison=()
    references=("${prefix%%,*}${source:+.$source}" --graph-format "$(preprocess_value --graph-format)")
    [[ -z $target ]] || references=("${prefix%%,*}.$target")
    if [[ $split == test && $against != "$1" && -f $WORK/$against/test.hyp ]]; then
      comparison=(--compare "$WORK/$against/test.hyp")
    fi
    # Without a protocol, a corpus with semantic roles would be scored by its roles.
    fairseq-graph score "$WORK/$1/$split.hyp" "${references[@]}" "${comparison[@]}" --json --no-meteor \
      --protocol default "${SCORE_FLAGS[@]}" >"$WORK/$1/$split.json"
  done
  echo "$against" >"$WORK/$1/against.txt"
}

read_rows
declare -A A_ROW_OF
for row in "${NAMES[@]}"; do
  bin=$(data_of "$row")
  settings=("${PREPROCESS[@]}" "${PREPROCESS_FLAGS[$row]}")
  claim "$bin" "$bin/manifest.json" "${settings[@]}"
  claim "$WORK/$row" "$WORK/$row/checkpoints/checkpoint_last.pt" \
    "${settings[@]}" "${TRAIN[@]}" "${TRAIN_FLAGS[$row]}" "${USER_FLAGS[@]}" "${GENERATE_FLAGS[@]}"
  A_ROW_OF[$bin]=$row
  rm -f "$WORK/$row/against.txt"
done
in_parallel "$JOBS" binarize "${A_ROW_OF[@]}"
for bin in "${!A_ROW_OF[@]}"; do
  [[ -f $bin/manifest.json ]] || fail "preprocessing failed: see $bin.log"
done

# A row that fails stops no other. The table marks it, and the exit status is then 1.
in_parallel "$JOBS" train_row "${NAMES[@]}"
finished=()
for row in "${NAMES[@]}"; do
  [[ ! -f $WORK/$row/test.hyp ]] || finished+=("$row")
done
in_parallel "$JOBS" score_row "${finished[@]}"
run_helper compare_table.py "$WORK" "${NAMES[@]}" | tee "$WORK/table.md"
