# Works out what a plan would change, without writing anything.

# Adds a file of the plan, a link, or a path that is to be `absent`, to `wanted_targets`.
want_entry() {
  local path=$1 state=$2 file=$3 target
  locate_target "$path" || return
  target=$REPLY
  if [[ ${is_foreign[$target]} ]]; then
    report skipped "$path" 'is now managed over SSH'
    claim_id[$target]=''
  elif [[ ! ${wanted_state[$target]} ]]; then
    wanted_targets+=("$target")
    path_of[$target]=$path wanted_state[$target]=$state wanted_file[$target]=$file
    need_folders "$target"
  elif [[ $file ]]; then
    refuse "$path" "the same file as ${path_of[$target]}" same-file
  fi
}

# want_file NUMBER
want_file() {
  want_entry "${plan_file[$1.path]}" "${plan_file[$1.digest]} ${plan_file[$1.mode]}" "$1"
}

want_config() {
  local file
  for file in ${section_files[config]}; do want_file "$file"; done
  want_links
  change[units]=1
}

want_all() { # only: update
  want_config
  want_hotfix # only: hotfix
}

add_change() {
  local target=$1 verb=$2
  changed_targets+=("$target")
  verb_of[$target]=$verb old_state[$target]=${file_state[$target]}
  find_anchor "${target%/*}"
}

# A file takes the place of a link only if that link is ours, or a mask that is to go.
compare_target() {
  local target=$1 file=${wanted_file[$1]} now=${file_state[$1]} path=${path_of[$1]}
  if [[ $file ]]; then
    find_owner "$target" "${plan_file[$file.owner]}"
    wanted_state[$target]+=" $REPLY"
    [[ $now == link* && $now != "${claim_state[$target]}" ]] && now=''
    is_mask_to_go "$target" && now=${file_state[$target]} # only: disabling
  fi
  if [[ ${now:-absent} == "${wanted_state[$target]}" ]]; then
    report unchanged "$path"
  elif [[ ! $now ]]; then
    if ! exists "$target" || release_folder "$target"; then
      add_change "$target" created
    else
      refuse "$path" "is a $(stat -c %F "$target"), not a regular file" not-a-file
    fi
  elif [[ ${wanted_state[$target]} == absent ]]; then
    add_change "$target" removed
  elif ! fits_base "$file" "${now::64}"; then # only: delta
    refuse "$path" 'not the file that the delta was made for' wrong-base
  else
    add_change "$target" replaced
    [[ $now != link* && ${plan_file[$file.mode-origin]} == default ]] && warn_of_wider_mode "$target"
  fi
}

fits_base() { # only: delta
  local file=$1 digest=$2 base=${plan_file[$1.base]:-any}
  [[ $base == any || $base == "$digest" || ${plan_file[$file.digest]} == "$digest" ]]
}

warn_of_wider_mode() {
  local target=$1 old=${file_state[$1]:65} new=${wanted_state[$1]:65}
  old=${old%% *} new=${new%% *}
  ((8#$new & ~8#$old & 8#77)) && report warning "${path_of[$target]}" "its mode widens from $old to $new; set permissions to keep it"
}

# plan_changes WANT…. Removals are planned first, since a new file or folder may need a path that they free.
plan_changes() {
  local target
  if [[ ${plan[owner-id]} && -e $ledger_file ]]; then
    read_stored ledger read_ledger_record "$ledger_file" || exit 2
  fi
  "$@"
  read_states "${wanted_targets[@]}" "${claim_origin[@]/#/"$state_folder"/}" || exit 3
  [[ ${plan[owner-id]} ]] && release_targets
  for target in "${wanted_targets[@]}"; do compare_target "$target"; done
  change[files]=${changed_targets[0]}
  [[ ${plan[owner-name]} == instance && $run_mode != boot ]] && refuse_foreign_changes # only: update
  [[ ${change[units]} ]] && check_services # only: update
  plan_units
  [[ ${plan[owner-id]} ]] && plan_ledger
}

# The ledger and the originals have no path, and are not listed.
list_changes() {
  local target action
  for target in "${changed_targets[@]}"; do
    [[ ${path_of[$target]} ]] && report applied "${path_of[$target]}" "${verb_of[$target]}"
  done
  for action in "${due_actions[@]}"; do report action "$action"; done
  [[ ! ${change[first_claim]} || $run_mode == boot ]] || report applied "${ledger_file:1}" created first-claim # only: update
}
