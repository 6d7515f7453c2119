#!/usr/bin/env bash
# Usage: [TARGET=de|cs] multi30k_transformer.sh DATA WORK [FAIRSEQ-TRAIN FLAGS...]
# The baseline of multi30k.sh: fairseq's own Transformer on the same sentences without their trees,
# with the same sizes, batches and schedule. Writes WORK/test.hyp.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
need_arguments 2 "$@"
data=$1 work=$2 target=${TARGET:-de}
shift 2
text=$work/text
mkdir -p "$text"

for split in train valid test; do
  sed -n 's/^# text = //p' "$data/$split.en" | sacremoses -q -l en tokenize -x >"$text/$split.words.en"
  sacremoses -q -l "$target" tokenize -x <"$data/$split.$target" >"$text/$split.words.$target"
done
cat "$text/train.words.en" "$text/train.words.$target" | subword-nmt learn-bpe -s 8000 >"$text/codes" 2>/dev/null
for file in {train,valid,test}.{en,"$target"}; do
  subword-nmt apply-bpe -c "$text/codes" <"$text/${file/./.words.}" >"$text/$file"
done

# The plugin is loaded only so that today's torch can open fairseq's checkpoints.
stock=(--user-dir "$USER_DIR" --task translation --required-batch-size-multiple 1)
rm -rf "$work/bin"
fairseq-preprocess -s en -t "$target" --destdir "$work/bin" --joined-dictionary \
  --trainpref "$text/train" --validpref "$text/valid" --testpref "$text/test"

train_model "$work/bin" "$work" "${stock[@]}" --arch transformer "${MEDIUM_SIZES[@]}" \
  --encoder-normalize-before --decoder-normalize-before --share-all-embeddings \
  --criterion label_smoothed_cross_entropy \
  --dropout 0.3 --batch-size 256 $(linear_schedule 0.003 "${UPDATES:-5000}") "$@"

for split in valid test; do
  write_outputs "$work/bin" "$work" $split "${stock[@]}" --path "$work/checkpoints/checkpoint_last.pt" \
    --beam 5 --max-len-b 80 --batch-size 256 --remove-bpe
  sacremoses -q -l "$target" detokenize <"$work/$split.hyp" >"$text/$split.finished"
  mv "$text/$split.finished" "$work/$split.hyp"
done
fairseq-graph score "$work/test.hyp" "$data/test.$target" --no-meteor
