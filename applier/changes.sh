# Works out what a plan would change, without writing anything.

# want_entry PATH STATE [FILE]: adds a file, a link, or a path that is to be `absent`, to `wanted_targets`.
want_entry() {
  locate_target "$1" || return
  if [[ ${is_foreign[$target_path]} ]]; then
    report skipped "$1" 'is now managed over SSH'
    claim_id[$target_path]=''
  elif [[ ! ${wanted_state[$target_path]} ]]; then
    wanted_targets+=("$target_path")
    path_of[$target_path]=$1 wanted_state[$target_path]=$2 wanted_file[$target_path]=$3
    need_folders "$target_path"
  elif [[ $3 ]]; then
    refuse "$1" "the same file as ${path_of[$target_path]}" same-file
  fi
}

# want_section SECTION [REPLACE-ONLY]
want_section() {
  local file path
  for file in ${section_files[$1]}; do
    path=${file_path[file]}
    if [[ ${file_kind[file]} == '#stock-file' && ${plan[custom-image]} ]]; then
      report skipped "$path" 'not replaced on a custom image'
    elif [[ $2 ]] && locate_target "$path" && ! exists "$target_path"; then
      report skipped "$path" 'not on this image'
    else
      want_entry "$path" "${file_digest[file]} ${file_mode[file]}" "$file"
    fi
  done
}

want_config() {
  want_section config
  want_links
  wants_units=1
}

want_all() {
  want_config
  want_hotfix
}

# add_change TARGET VERB
add_change() {
  changed_targets+=("$1")
  verb_of[$1]=$2 old_state[$1]=${file_state[$1]} is_changed[${path_of[$1]:-$1}]=1
  find_anchor "${1%/*}"
}

# A file takes the place of a link only if that link is ours, or a mask that is to go.
compare_target() {
  local file=${wanted_file[$1]} now=${file_state[$1]} path=${path_of[$1]} mode
  if [[ $file ]]; then
    find_owner "$1" "${file_owner[file]}"
    wanted_state[$1]+=" $wanted_uid $wanted_gid"
    [[ $now == link* && $now != "${claim_state[$1]}" && ! ${is_unmasked[$1]} ]] && now=''
  fi
  if [[ ${now:-absent} == "${wanted_state[$1]}" ]]; then
    report unchanged "$path"
  elif [[ ! $now ]]; then
    ! exists "$1" || release_folder "$1" || refuse "$path" "is a $(stat -c %F "$1"), not a regular file" not-a-file || return
    add_change "$1" created
  elif [[ ${wanted_state[$1]} == absent ]]; then
    add_change "$1" removed
  elif [[ ! $file || ${now::64} == "${file_digest[file]}" || ${file_base[file]} == any || ${file_base[file]} == "${now::64}" ]]; then
    add_change "$1" replaced
    mode=${now:65} mode=${mode%% *}
    [[ $file && $now != link* && ${file_mode_origin[file]} == default ]] && ((8#${file_mode[file]} & ~8#$mode & 8#77)) &&
      report warning "$path" "its mode widens from $mode to ${file_mode[file]}; set permissions to keep it"
  else
    refuse "$path" 'not the file that the delta was made for' wrong-base
  fi
}

# plan_changes WANT. Removals are planned first, since a new file or folder may need a path that they free.
plan_changes() {
  local target
  [[ ${plan[owner-id]} ]] && read_ledger
  "$1"
  read_states "${wanted_targets[@]}" "${claim_origin[@]/#/"$state_folder"/}" || exit 3
  [[ ${plan[owner-id]} ]] && release_targets
  for target in "${wanted_targets[@]}"; do
    compare_target "$target"
  done
  changes_files=${changed_targets[0]}
  [[ ${plan[owner-name]} == instance && $run_mode != boot ]] && refuse_foreign_changes
  [[ $wants_units ]] && check_services
  plan_units
  [[ ${plan[owner-id]} ]] && plan_ledger
}

list_changes() {
  local target
  for target in "${changed_targets[@]}"; do
    [[ $target == "$ledger_file" ]] || report applied "${path_of[$target]}" "${verb_of[$target]}"
  done
  for target in "${due_actions[@]}"; do
    report action "$target"
  done
  [[ ! $is_first_claim || $run_mode == boot ]] || report applied "${ledger_file:1}" created first-claim
}
