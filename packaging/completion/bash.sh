# shellcheck shell=bash
# Completion for topo, pin, perfctr and bench. The options come from each one's own help.
_numawise() {
  local program=$1 word=$2 previous=$3 subcommand=() help i choices=''
  if [[ $program == *bench && $COMP_CWORD -gt 1 && ${COMP_WORDS[1]} != -* ]]; then subcommand=("${COMP_WORDS[1]}"); fi
  if [[ $program == *pin && " ${COMP_WORDS[*]:1:COMP_CWORD-1} " == *" --tune "* ]]; then subcommand=(--tune); fi
  help=$("$program" "${subcommand[@]}" -h 2>/dev/null)
  takes_value() { [[ $1 =~ ^-[-a-zA-Z]+$ ]] && grep -qE -- "^ +(-., )*($1, (-., )*--[-a-zA-Z]+|$1) [^ ]" <<<"$help"; }

  # From the user's command on, the words are that command's.
  if [[ $program == *pin || $program == *perfctr ]]; then
    for ((i = 1; i <= COMP_CWORD; ++i)); do
      if [[ ${COMP_WORDS[i]} == [:=] || ${COMP_WORDS[i - 1]} == [:=] ]] || takes_value "${COMP_WORDS[i - 1]}"; then continue; fi
      [[ ${COMP_WORDS[i]} == --lint || ${COMP_WORDS[i]} == --report ]] && break
      [[ ${COMP_WORDS[i]} == -* ]] && continue
      unset -f takes_value
      if declare -F _command_offset >/dev/null; then
        _command_offset "$i"
      elif ((i == COMP_CWORD)); then
        mapfile -t COMPREPLY < <(compgen -c -- "$word")
      fi
      return
    done
  fi
  unset -f takes_value

  case $program:$previous in
    *perfctr:-g | *perfctr:--group) choices=$("$program" -a 2>/dev/null | grep -oE '^ *[A-Z][A-Z0-9_]+\b') ;;
    *bench:-t | *bench:--test | *bench:-l) choices=$("$program" -a 2>/dev/null | sed -n 's/^\([a-z0-9_]*\) *- .*/\1/p') ;;
    *)
      if [[ $word == -* ]]; then
        choices=$(sed -nE 's/^ +(-., )*(--[-a-zA-Z]+).*/\2/p' <<<"$help")
      elif [[ $program == *bench && $COMP_CWORD -eq 1 ]]; then
        choices=$(sed -nE 's/^  ([a-z]+)  +[a-z].*/\1/p' <<<"$help")
      fi
      ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _numawise @PROGRAMS@
