# shellcheck shell=bash
# Completes commands and options from --help, built-in algorithms from `collc list`, and otherwise files.
_collc_complete() {
  local word=${COMP_WORDS[COMP_CWORD]} commands choices command=()
  commands=$("$1" --help 2>/dev/null | sed -n '/^Commands/,$s/^  \([a-z]*\) .*/\1/p')
  if ((COMP_CWORD > 1)) && grep -qxF -- "${COMP_WORDS[1]}" <<<"$commands"; then command=("${COMP_WORDS[1]}"); fi

  if [[ $word == -* ]]; then
    choices=$("$1" "${command[@]}" --help 2>/dev/null | grep -oE -- '--[a-z][a-z_-]*')
  else
    choices=$(collc list 2>/dev/null | cut -d' ' -f1)
    ((COMP_CWORD > 1)) || choices+=" $commands"
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word" && [[ $word != -* ]] && compgen -f -- "$word")
}
complete -o default -F _collc_complete collc collsim collrun
