# What the T5 recipes share. Source it; it runs nothing.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# fine_tune_t5 WORK FLAGS...: train on WORK/bin, keep the checkpoint with the best validation BLEU, and write
# WORK/valid.hyp and WORK/test.hyp. The cosine schedule ends at --max-update, so that flag alone sets the length.
fine_tune_t5() {
  local work=$1 split
  shift
  train_model "$work/bin" "$work" "${TASK[@]}" --arch graph_t5 --t5-model "${T5_MODEL:-google-t5/t5-small}" \
    --criterion copy_cross_entropy --label-smoothing 0.1 --optimizer fused_adam --clip-norm 1 --lr-scheduler cosine \
    --eval-bleu --eval-bleu-lowercase --eval-bleu-args '{"beam": 2, "max_len_b": 120}' \
    --best-checkpoint-metric bleu --maximize-best-checkpoint-metric --no-epoch-checkpoints \
    --batch-size-valid 256 --max-tokens-valid 24000 "$@"
  for split in valid test; do
    write_outputs "$work/bin" "$work" "$split" "${TASK[@]}" --path "$work/checkpoints/checkpoint_best.pt" \
      --beam "${BEAM:-5}" --lenpen "${LENPEN:-1}" --max-tokens 12000
  done
}
