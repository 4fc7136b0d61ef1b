# Completion of postern(1) for bash.

_postern_look_up() {
  case $1 in
    # TABLE
    *) return 1 ;;
  esac
}

_postern() {
  local command=postern current=${COMP_WORDS[COMP_CWORD]} flag='' word offered
  # bash makes three words of --flag=value.
  [[ $current == = ]] && current=
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if [[ $word == = ]]; then
      continue
    elif [[ $flag ]]; then
      flag=
    elif [[ $word == -* ]]; then
      _postern_look_up "$command $word" >/dev/null && flag=$word
    elif _postern_look_up "$command $word flags" >/dev/null; then
      command+=" $word"
    fi
  done

  if [[ $flag ]]; then
    offered=$(_postern_look_up "$command $flag")
  elif [[ $current == -* ]]; then
    offered=$(_postern_look_up "$command flags")
  else
    offered=$(_postern_look_up "$command commands" || _postern_look_up "$command arguments" ||
      _postern_look_up "$command flags")
  fi

  COMPREPLY=()
  while IFS=$'\t' read -r word _; do
    if [[ $word == '<files>' ]]; then
      compopt -o filenames 2>/dev/null
      mapfile -t COMPREPLY < <(compgen -f -- "$current")
    elif [[ $word && $word == "$current"* ]]; then
      COMPREPLY+=("$word")
    fi
  done <<<"$offered"
}

complete -F _postern postern
