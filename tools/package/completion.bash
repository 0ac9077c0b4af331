# shellcheck shell=bash
# Completes commands and options from --help, built-in algorithms from `collc list`, and otherwise files.
_collc_values() {
  case $1 in
  --network) echo ethernet infiniband fat-tree torus ;;
  --to) echo cpp goal msccl rccl ;;
  --target) echo msccl rccl ;;
  --transport) echo auto shm tag am rma ;;
  -d | --type | --datatype) echo {,u}int{8,16,32,64} bool half bfloat16 float double long_double complex{64,128,_long_double} {int{16,32,64},float,double,long_double}_int {float,double}_pair ;;
  --counts) echo even random skewed ;;
  --memory) echo host cuda ;;
  --op) echo sum prod min max avg {l,b}{and,or,xor} minloc maxloc ;;
  --as | --collective) echo allreduce reduce broadcast {reduce_scatter,allgather,gather,scatter,alltoall}{,v} scan exscan barrier ;;
  -o | --output | --plot | --trace | --timeline | --token-file) ;;
  *) collc list 2>/dev/null | cut -d' ' -f1 ;;
  esac
}

_collc_complete() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} commands choices command=()
  commands=$("$1" --help 2>/dev/null | sed -n '/^Commands/,$s/^  \([a-z]*\) .*/\1/p')
  if ((COMP_CWORD > 1)) && grep -qxF -- "${COMP_WORDS[1]}" <<<"$commands"; then command=("${COMP_WORDS[1]}"); fi

  if [[ $word == -* ]]; then
    choices=$("$1" "${command[@]}" --help 2>/dev/null | grep -oE -- '--[a-z][a-z_-]*' | sort -u)
  else
    choices=$(_collc_values "$previous")
    ((COMP_CWORD > 1)) || choices+=" $commands"
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
  # Where no choice fits, bash offers files by itself.
  [[ $word == -* || $previous == -* ]] || mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$word")
}
complete -o default -F _collc_complete collc collsim collrun
