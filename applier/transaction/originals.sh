# The host's own files that we have replaced. A copy stays until the host has that file again, and no longer.
# It is removed as any file is, by a transaction, so a rollback brings it back.

# Plans to put the host's own file back. If a folder of ours now needs that path, the claim stays, as `absent`,
# until that folder goes.
release_original() {
  local target=$1 origin=${claim_origin[$1]} reason='something else has changed it since'
  local original=${file_state[$state_folder/$origin]}
  if [[ $origin == none ]]; then
    [[ ! -e $target || ${verb_of[$target]} ]] && return
  elif [[ ${is_needed[$target]} ]]; then
    claim_id[$target]=${plan[owner-id]} claim_state[$target]=absent
    return
  fi
  if is_as_claimed "$target" && make_way "$target"; then
    need_folders "$target"
    add_change "$target" reverted
  else
    [[ $original && $original != "${file_state[$target]}" ]] && reason+="; the original stays in ${state_folder:1}/$origin"
    report skipped "${path_of[$target]}" "$reason"
  fi
}

# make_way TARGET: succeeds if a file can go there, which a folder allows only by leaving.
make_way() {
  [[ ${file_state[$1]} || ! -e $1 ]] || release_folder "$1"
}

# A copy that no ledger names was left by an older release, or could not be put back. It goes once the host has
# the very same file, unclaimed.
discard_stray_originals() { # only: update
  local is_refused copies copy target other=$state_folder/ledger
  local -A is_named twin_of
  [[ $other == "$ledger_file" ]] && other=$state_folder/instance-ledger
  read_node_file "${other:1}"
  other=$REPLY
  for target in "${!claim_id[@]}"; do
    [[ ${claim_id[$target]} ]] && is_named[$state_folder/${claim_origin[$target]}]=1
  done
  shopt -s globstar
  set +f
  copies=("$state_folder"/originals*/**)
  set -f
  for copy in "${copies[@]}"; do
    [[ -f $copy || -L $copy ]] || continue
    target=/${copy#"$state_folder"/*/}
    [[ ${is_named[$copy]}${verb_of[$copy]} || $other == *"$target"* ]] && continue
    locate_target "$target" 2>/dev/null || continue
    case ${claim_id[$REPLY]}/${verb_of[$REPLY]} in
      /reverted) twin_of[$copy]=$state_folder/${claim_origin[$REPLY]} ;;
      /) twin_of[$copy]=$REPLY ;;
    esac
  done
  read_states "${!twin_of[@]}" "${twin_of[@]}" || exit 3
  for copy in "${!twin_of[@]}"; do
    [[ ${file_state[$copy]} == "${file_state[${twin_of[$copy]}]}" ]] && add_change "$copy" removed
  done
}

# Removes the folders that these copies have left empty.
prune_originals() {
  local copy folders=()
  for copy; do
    [[ $copy == "$state_folder"/originals* ]] && folders+=("${copy%/*}")
  done
  in_batches rmdir -p -- "${folders[@]}" 2>/dev/null
}

# Originals that no ledger names are from a change that did not commit.
sweep_originals() {
  local ledger
  prune_originals "${changed_targets[@]}"
  [[ ${change[originals]} ]] || return 0
  for ledger in "$state_folder"/{,instance-}ledger; do
    [[ -e $ledger && $(<"$ledger") == *"$tab${change[originals]}/"* ]] && return
  done
  rm -rf "${state_folder:?}/${change[originals]}"
}
