# shellcheck shell=bash
# Commands and options come from --help, so that they cannot fall behind the program.

_whywait() {
  local program=${COMP_WORDS[0]} word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
  local choices='' i
  for ((i = 2; i < COMP_CWORD; i++)); do
    if [[ ${COMP_WORDS[i]} == -- ]]; then
      if declare -F _command_offset >/dev/null; then _command_offset $((i + 1)); fi
      return
    fi
  done
  if [[ $before == = ]]; then
    before=${COMP_WORDS[COMP_CWORD - 2]}
  elif [[ $word == = ]]; then
    word=''
  fi
  case $before in
    --format) choices='perfetto pprof csv' ;;
    --sort) choices='running runnable preempted sleep blocked iowait unknown switches latency p50 p99
      max tid pid start name' ;;
    --unwind) choices='auto fp dwarf none' ;;
    --colors) choices='state hotcold' ;;
    *)
      if ((COMP_CWORD == 1)); then
        choices="--help --version $("$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')"
      elif [[ $word == -* ]]; then
        choices=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null |
          sed -n 's/^  \(-., \)\{0,1\}\(--[a-z-]*\).*/\2/p')
      fi
      ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -o bashdefault -F _whywait whywait
