#compdef postern

_postern_look_up() {
  case $1 in
    # TABLE
    *) return 1 ;;
  esac
}

local command=postern flag= word
local -a offered
for word in "${(@)words[2,CURRENT-1]}"; do
  if [[ -n $flag ]]; then
    flag=
  elif [[ $word == -* ]]; then
    _postern_look_up "$command $word" >/dev/null && flag=$word
  elif _postern_look_up "$command $word flags" >/dev/null; then
    command+=" $word"
  fi
done
word=$PREFIX
if [[ -z $flag ]] && compset -P 1 '--*='; then flag=${word%%=*}; fi

if [[ -n $flag ]]; then
  offered=(${(f)"$(_postern_look_up "$command $flag")"})
elif [[ $PREFIX == -* ]]; then
  offered=(${(f)"$(_postern_look_up "$command flags")"})
else
  offered=(${(f)"$(_postern_look_up "$command commands" || _postern_look_up "$command arguments" ||
    _postern_look_up "$command flags")"})
fi

if [[ $offered[1] == '<files>' ]]; then
  _files
else
  offered=(${offered/$'\t'/:})
  _describe postern offered
fi
