# The role data that srl.sh and probe.sh share. Source it after common.sh; it runs nothing.

TASK=(--user-dir "$USER_DIR" --task graph_srl)

# prepare_propositions DATA WORK: write WORK/{train,valid,test}.conllu and WORK/bin, unless they are there.
# Every tenth document of the dev file goes to valid, so that both parts hold all genres and share no document.
prepare_propositions() {
  local data=$1 work=$2
  [[ -f $work/bin/manifest.json ]] && return
  mkdir -p "$work"
  cat "$data/en_ewt-up-test.conllu" >"$work/test.conllu"
  tr -d '\r' <"$data/en_ewt-up-dev.conllu" | OUT=$work awk -v RS= -v ORS='\n\n' '
    /(^|\n)# newdoc/ { documents++ }
    { print >(ENVIRON["OUT"] (documents % 10 ? "/train.conllu" : "/valid.conllu")) }'
  fairseq-preprocess "${TASK[@]}" --graph-format propositions --destdir "$work/bin" \
    --trainpref "$work/train.conllu" --validpref "$work/valid.conllu" --testpref "$work/test.conllu"
}
