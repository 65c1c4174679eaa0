# The ledger says which resource owns which file, so that a file can be given back.
# A row is: owner, the state we left the file in, its origin, and the target. The origin is
# `original` (a copy is under originals/), or else how many folders we made for the file.
# The ledger is replaced in the same transaction as the files that it lists.

read_ledger() {
  old_ledger='' record_fields=()
  [[ -e $ledger_file ]] || return 0
  old_ledger=$(<"$ledger_file")
  read_records ledger "$old_ledger" || refuse_plan "${ledger_file:1}" 'cut short, or of an unknown version'
}

# count_new_folders FOLDER: sets `folder_count`, and marks them to go again if they end up empty.
count_new_folders() {
  local folder=$1
  for ((folder_count = 0; ; folder_count++)); do
    [[ -d $folder ]] && break
    spare_folders+=$folder$'\t' folder=${folder%/*}
  done
}

# release_target STATE ORIGIN TARGET: gives back a file that has left the plan.
release_target() {
  locate_target "${3:1}"
  [[ -f $target_path && ! -L $target_path ]] && measure_files "$target_path"
  local folder=$3 left
  if [[ ${file_state[$3]} != "$1" ]]; then
    [[ -e $target_path || $2 == original ]] && report_line skipped "${3:1}" 'something else has changed it since'
  elif [[ $2 == original ]]; then
    add_change "$3" original reverted
  else
    add_change "$3" none removed
    for ((left = $2; left > 0; left--)); do
      folder=${folder%/*} spare_folders+=$folder$'\t'
    done
  fi
}

plan_ledger() {
  local at target rows='' owner=${plan_setting[owner]}
  local -A origins
  read_ledger
  for ((at = 2; at < ${#record_fields[@]} - 1; at += 4)); do
    set -- "${record_fields[at]}" "${record_fields[at + 1]}" "${record_fields[at + 2]}" "${record_fields[at + 3]}"
    if [[ $1 != "$owner" && $1 != "${plan_setting[formerly]}" ]]; then
      [[ ${wanted_at[$4]} ]] && refuse_plan "${4:1}" "claimed by $1"
      rows+=$*$'\n'
    elif [[ ${wanted_at[$4]} ]]; then
      origins[$4]=$3
    else
      release_target "$2" "$3" "$4"
    fi
  done
  for target in "${wanted_targets[@]}"; do
    if [[ ! ${origins[$target]} && -e $target ]]; then
      new_originals+=("$target") origins[$target]=original
    fi
    count_new_folders "${target%/*}"
    rows+=$owner$'\t'${wanted_state[$target]}$'\t'${origins[$target]-$folder_count}$'\t'$target$'\n'
  done
  new_ledger=$(write_records ledger "$rows")
  [[ $new_ledger == "$old_ledger" ]] && return
  if [[ $old_ledger ]]; then
    add_change "$ledger_file" ledger replaced
  else
    add_change "$ledger_file" ledger created
  fi
}
