#!/usr/bin/env bash
# Usage: webnlg.sh DATA WORK [FAIRSEQ-TRAIN FLAGS...]
# Trains the Graph Transformer from scratch on WebNLG 2017, and writes WORK/test.hyp.
# DATA holds the folders train and dev, and test/testdata_with_lex.xml. UPDATES sets the length of training.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
need_arguments 2 "$@"
data=$1 work=$2
shift 2
updates=${UPDATES:-5000}

# The Levi graph turns relations into nodes, so that the words of unseen relations can be copied.
fairseq-preprocess "${TASK[@]}" --graph-format webnlg --destdir "$work/bin" --workers 2 \
  --trainpref "$data/train" --validpref "$data/dev" --testpref "$data/test/testdata_with_lex.xml" \
  --levi --case truecase --bpe-joint --bpe-merges "${MERGES:-4000}"

train_model "$work/bin" "$work" "${TASK[@]}" "${MEDIUM_GRAPH_TRANSFORMER[@]}" "${MEDIUM_SIZES[@]}" \
  --dropout 0.2 --unk-rate 0.15 --batch-size 128 --max-tokens 400000 $(linear_schedule 0.002 "$updates") "$@"

for split in valid test; do
  write_outputs "$work/bin" "$work" $split "${TASK[@]}" --path "$work/checkpoints/checkpoint_last.pt" \
    --beam 5 --max-len-b 120 --max-tokens 400000
done
fairseq-graph score "$work/test.hyp" "$data/test/testdata_with_lex.xml" --graph-format webnlg \
  --protocol webnlg2017 --no-meteor
