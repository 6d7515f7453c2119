#!/usr/bin/env bash
# Fine-tune T5 with the path bias on WebNLG 2017.
#
#   recipes/webnlg_t5.sh DATA WORK [fairseq-train flags, which override]
#
# DATA holds train/, dev/ and test/testdata_with_lex.xml. WORK gets valid.hyp, test.hyp, curve.tsv and the checkpoints.
# T5_MODEL names the model or its folder (default: google-t5/t5-small); BEAM and LENPEN set the final search.
# Add --path-bias none for the linearised control, and --autocast-bf16 on a GPU. Needs the extra `pretrained`.
source "$(dirname "$0")/t5.sh"
need_arguments 2 "$@"
data=$1 work=$2
shift 2

fairseq-preprocess "${TASK[@]}" --graph-format webnlg --tokenize none --destdir "$work/bin" \
  --trainpref "$data/train" --validpref "$data/dev" --testpref "$data/test/testdata_with_lex.xml"

# Half of the test entries come from new categories, whose relations the path bias must read as unknown.
fine_tune_t5 "$work" --max-tokens 8000 --lr 1e-3 --warmup-updates 150 --max-update 4000 --edge-unk-rate 0.5 \
  --validate-interval 5 --save-interval 5 "$@"

fairseq-graph score "$work/test.hyp" "$data/test/testdata_with_lex.xml" --protocol webnlg2017 --no-meteor
