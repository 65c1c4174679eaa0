# Works out what a plan would change, without writing anything.

# want_section SECTION [REPLACE-ONLY]: adds a section's files to `wanted_targets`.
want_section() {
  local file path
  for file in ${section_files[$1]}; do
    path=${file_path[file]}
    if [[ ${file_kind[file]} == '#stock-file' && ${plan[custom-image]} ]]; then
      report skipped "$path" 'a custom image keeps its own'
    elif ! locate_target "$path"; then
      continue
    elif [[ $2 && ! -e $target_path && ! -L $target_path ]]; then
      report skipped "$path" 'not on this image'
    elif [[ $is_retry && ${claim_id[$target_path]} ]]; then
      report skipped "$path" 'is now managed over SSH'
    elif [[ ${wanted_file[$target_path]} ]]; then
      refuse "$path" "the same file as ${path_of[$target_path]}" same-file
    else
      wanted_targets+=("$target_path")
      wanted_file[$target_path]=$file path_of[$target_path]=$path wanted_state[$target_path]="${file_digest[file]} ${file_mode[file]} $EUID"
      need_folders "$target_path"
    fi
  done
}

want_config() {
  want_section config
  wants_units=1
}

want_all() {
  want_config
  want_hotfix
}

# add_change TARGET VERB
add_change() {
  changed_targets+=("$1")
  verb_of[$1]=$2 old_state[$1]=${file_state[$1]}
  find_anchor "${1%/*}"
}

compare_target() {
  local file=${wanted_file[$1]} now=${file_state[$1]} path=${path_of[$1]}
  if [[ $now == "${wanted_state[$1]}" ]]; then
    report unchanged "$path"
  elif [[ ! $now ]]; then
    [[ ! -e $1 && ! -L $1 ]] || release_folder "$1" || refuse "$path" "is a $(stat -c %F "$1"), not a regular file" not-a-file || return
    add_change "$1" created
  elif [[ ${now::64} == "${file_digest[file]}" || ${file_base[file]} =~ ^(any|${now::64})$ ]]; then
    add_change "$1" replaced
  else
    refuse "$path" 'not the file that the delta was made for' wrong-base
  fi
}

# plan_changes WANT. What leaves is settled first, since it may make room for what comes.
plan_changes() {
  local target
  [[ ${plan[owner-id]} ]] && read_ledger
  "$1"
  read_states "${wanted_targets[@]}" || exit 3
  [[ ${plan[owner-id]} ]] && release_targets
  for target in "${wanted_targets[@]}"; do
    compare_target "$target"
  done
  changes_files=${changed_targets[0]}
  [[ $wants_units ]] && check_services
  plan_units
  [[ ${plan[owner-id]} ]] && plan_ledger
}

list_changes() {
  local target
  for target in "${changed_targets[@]}"; do
    [[ $target == "$ledger_file" ]] || report applied "${path_of[$target]}" "${verb_of[$target]}"
  done
  [[ ! $is_first_claim ]] || report applied "${ledger_file:1}" created first-claim
}
