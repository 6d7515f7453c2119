# Cai and Lam's two experiments, which four recipes share. Source it; it runs nothing.
# The sizes, dropout and UNK rate of the paper are the defaults of --arch graph_transformer.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

WORKERS=${WORKERS:-4}
SPACY_MODEL=${SPACY_MODEL:-en_core_web_sm}
PREPROCESS_FLAGS=${PREPROCESS_FLAGS:-}

# amr_to_text RELEASES DATA WORK FLAGS...
amr_to_text() {
  local releases=$1 data=$2 work=$3
  shift 3
  if ! is_prepared "$data" "$work"; then
    split_corpus ldc_amr.py "$data" "$work" --expect $releases
    binarize "$data" "$work" --graph-format penman -s amr --anonymize --case lower
  fi
  train_and_generate "$work" --lr 1e-3 --warmup-updates 2000 --max-tokens 66666 --max-update 120000 \
    --eval-bleu-lowercase "$@"
  fairseq-graph score "$work/test.hyp" "$work/corpus/test.amr" --graph-format penman --protocol amr |
    tee "$work/test.score"
}

# tree_to_text LANGUAGE DATA WORK FLAGS...: --update-freq stands for the authors' four GPUs.
tree_to_text() {
  local language=$1 data=$2 work=$3
  shift 3
  if ! is_prepared "$data" "$work"; then
    split_corpus news_commentary.py "$data" "$work" --language "$language" \
      --spacy-model "$SPACY_MODEL" --workers "$WORKERS"
    binarize "$data" "$work" --graph-format conllu -s en -t "$language" --bpe-merges 8000
  fi
  train_and_generate "$work" --lr 7e-4 --warmup-updates 4000 --max-tokens 88888 --update-freq 4 --max-update 55555 "$@"
  fairseq-graph score "$work/test.hyp" "$work/corpus/test.$language" --protocol translation --language "$language" \
    --no-meteor | tee "$work/test.score"
}

# origin DATA: all that decides what WORK/bin holds.
origin() {
  echo "$(basename "$0") on $(realpath -- "$1"), SPACY_MODEL=$SPACY_MODEL, PREPROCESS_FLAGS=$PREPROCESS_FLAGS"
}

# is_prepared DATA WORK: whether an earlier run got as far as training. A run on anything else is not resumed.
is_prepared() {
  [[ -f $2/bin/origin.txt ]] || return 1
  if [[ $(<"$2/bin/origin.txt") != "$(origin "$1")" ]]; then
    echo "error: $2 holds a run of $(<"$2/bin/origin.txt"); choose another WORK" >&2
    exit 1
  fi
}

# split_corpus SCRIPT DATA WORK FLAGS...: write WORK/corpus, and the script's report to WORK/corpus.log.
split_corpus() {
  local script=$1 data=$2 work=$3
  shift 3
  mkdir -p "$work"
  run_helper "../preprocess/$script" "$data" "$work/corpus" "$@" 2>&1 | tee "$work/corpus.log" >&2
}

# binarize DATA WORK FLAGS...
binarize() {
  local data=$1 work=$2
  shift 2
  fairseq-preprocess "${TASK[@]}" --trainpref "$work/corpus/train" --validpref "$work/corpus/valid" \
    --testpref "$work/corpus/test" --destdir "$work/bin" --thresholdsrc 5 --thresholdtgt 5 --workers "$WORKERS" \
    "$@" $PREPROCESS_FLAGS >&2
  origin "$data" >"$work/bin/origin.txt"
}

# train_and_generate WORK FLAGS...: validate every 1,000 updates, and decode the test set with the best checkpoint.
train_and_generate() {
  local work=$1
  shift
  train_model "$work/bin" "$work" "${TASK[@]}" --arch graph_transformer --criterion copy_cross_entropy \
    --optimizer adam --adam-betas '(0.9, 0.999)' --adam-eps 1e-6 --weight-decay 1e-4 --clip-norm 1 \
    --lr-scheduler inverse_sqrt --batch-size 256 --max-tokens-valid 44444 --num-workers "$WORKERS" \
    --eval-bleu --eval-bleu-args '{"beam": 8, "lenpen": 0.6}' --best-checkpoint-metric bleu \
    --maximize-best-checkpoint-metric --validate-interval 1000000 --validate-interval-updates 1000 \
    --save-interval-updates 1000 --keep-interval-updates 1 --no-epoch-checkpoints "$@"

  local checkpoint=$work/checkpoints/checkpoint_best.pt
  local search=(--beam 8 --lenpen 0.6 --max-tokens 44444 --batch-size 256)
  if [[ ! -f $checkpoint ]]; then
    echo "training stopped before any validation, so its last checkpoint is used" >&2
    checkpoint=$work/checkpoints/checkpoint_last.pt
  fi
  [[ " $* " != *" --cpu "* ]] || search+=(--cpu)
  write_outputs "$work/bin" "$work" test "${TASK[@]}" --path "$checkpoint" "${search[@]}"
}
