#!/usr/bin/env bash
# Fine-tune T5 with the path bias on a small AMR corpus, such as The Little Prince.
#
#   recipes/amr_t5.sh DATA WORK [fairseq-train flags, which override]
#
# DATA holds train.amr, valid.amr and test.amr. WORK gets valid.hyp, test.hyp, curve.tsv and the checkpoints.
# T5_MODEL names the model or its folder (default: google-t5/t5-small); BEAM and LENPEN set the final search.
# Add --path-bias none for the linearised control, and --autocast-bf16 on a GPU. Needs the extra `pretrained`.
source "$(dirname "$0")/t5.sh"
need_arguments 2 "$@"
data=$1 work=$2
shift 2

# T5 reads and writes the sentences as they stand, so its spacing is that of the references.
fairseq-preprocess "${TASK[@]}" --graph-format penman -s amr --tokenize none --destdir "$work/bin" \
  --trainpref "$data/train" --validpref "$data/valid" --testpref "$data/test"

fine_tune_t5 "$work" --batch-size 16 --lr 5e-4 --warmup-updates 80 --max-update 1600 \
  --validate-interval 4 --save-interval 4 "$@"

fairseq-graph score "$work/test.hyp" "$data/test.amr" --graph-format penman --protocol amr --no-meteor
