# The ledger says which resource has claimed which file, and how we found things, so that they can be
# given back. It is replaced in the same transaction as the files that it lists. docs/formats.md has its records.
#
# Owners with the name `instance`, which a first boot and a pool's rollout have, share a second ledger,
# `instance-ledger`. A FlexNode treats their files as the host's own, and they leave a FlexNode's files alone.

read_ledger() {
  [[ ! -e $ledger_file ]] || read_records ledger read_ledger_record <"$ledger_file" || exit 2
}

# Fills `is_foreign` with what FlexNodes have claimed.
read_foreign_claims() {
  local targets target
  targets=$(claim_id=() && ledger_file=$state_folder/ledger read_ledger && echo "${!claim_id[*]}") || exit 2
  for target in $targets; do
    is_foreign[$target]=1
  done
}

refuse_foreign_changes() {
  local target
  read_foreign_claims
  for target in "${changed_targets[@]}"; do
    [[ ${is_foreign[$target]} ]] && refuse "${target:1}" "claimed by a FlexNode, in ${state_folder:1}/ledger"
  done
}

# is_in_ledger FILE TEXT
is_in_ledger() {
  [[ -e $state_folder/$1 && $(<"$state_folder/$1") == *"$tab$2"* ]]
}

read_ledger_record() {
  case $record_version/$1/$# in
    2/file/7) read_claim "${@:2}" ;;
    2/folder/2) read_made_folder "$2" ;;
    2/unit/5) unit_record[$2$tab$3$tab$4]=$5 ;;
    1/*/4) read_v1_claim "$@" ;;
    *) return 1 ;;
  esac
}

# Its fields are the owner's name, the state, `original` or how many folders we made, and the target.
read_v1_claim() {
  local origin=none folder=$4 count=${3/original/0}
  [[ $count =~ ^[0-9]+$ ]] || return
  [[ $3 == original ]] && origin=originals${4:1}
  while ((count--)); do
    folder=${folder%/*}
    read_made_folder "$folder"
  done
  read_claim "$1" "$1" "$2" "$origin" "${4:1}" "$4"
}

# read_claim ID NAME STATE ORIGIN PATH TARGET. Since the claim was written, the file's folder may have been moved
# and replaced by a link. So look for the file where TARGET leads now, and if it is not there, where PATH does.
read_claim() {
  locate_target "${6:1}" || return 0
  local target=$target_path id=$1
  # Take over the claims of this owner's former names. Version 1 had no ids, and used the name for one.
  [[ $tab${plan[former-owner]}$tab == *"$tab$id$tab"* ]] && id=${plan[owner-id]}
  if ! exists "$target" && locate_target "$5"; then
    read_states "$target_path" || exit 3
    [[ "${file_state[$target_path]} " == "$3 "* ]] && target=$target_path
  fi
  claim_id[$target]=$id claim_name[$target]=$2 claim_state[$target]=$3 claim_origin[$target]=$4 path_of[$target]=$5
}

read_made_folder() {
  locate_target "${1:1}" && [[ -d $target_path && ! -L $target_path ]] && made_folder[$target_path]=staying
  return 0
}

# remember_unit UNIT ASPECT VALUE: only the first value counts, since that is how we found the unit.
remember_unit() {
  : "${unit_record[${plan[owner-id]}$tab$1$tab$2]:=$3}"
}

# take_unit_records ID: moves what that owner remembered about units to this owner.
take_unit_records() {
  local record
  for record in "${!unit_record[@]}"; do
    [[ $record == "$1$tab"* && ${unit_record[$record]} ]] &&
      unit_record[${plan[owner-id]}${record#"$1"}]=${unit_record[$record]} unit_record[$record]=''
  done
}

# Succeeds if the file is still as we wrote it. Only the start is compared, because version 1 did not record the group.
is_as_claimed() {
  [[ "${file_state[$1]-absent} " == "${claim_state[$1]} "* ]]
}

# Gives back the files that have left the plan.
release_targets() {
  local target leaving=()
  is_first_claim=${wanted_targets[0]}
  for target in "${!claim_id[@]}"; do
    if [[ ${claim_id[$target]} == "${plan[owner-id]}" ]]; then
      is_first_claim=''
      [[ ${wanted_state[$target]} ]] || leaving+=("$target")
    elif [[ ! ${wanted_state[$target]} ]]; then
      continue
    elif [[ ${claim_name[$target]} == "${plan[owner-name]}" ]]; then
      report warning "${target:1}" "was claimed by ${claim_name[$target]}" taken-over
      take_unit_records "${claim_id[$target]}"
    else
      refuse "${target:1}" "claimed by ${claim_name[$target]}" claimed
    fi
  done
  read_states "${leaving[@]}" || exit 3
  for target in "${leaving[@]}"; do
    claim_id[$target]=''
    [[ ${file_state[$target]} && (${claim_origin[$target]} == none || ${is_needed[$target]}) ]] && is_as_claimed "$target" &&
      add_change "$target" removed
  done
  for target in "${leaving[@]}"; do
    release_original "$target"
  done
}

# Plans to put the host's own file back. If a folder of ours now needs that path, the claim stays, as `absent`,
# until that folder goes.
release_original() {
  if [[ ${claim_origin[$1]} == none && (! -e $1 || ${verb_of[$1]}) ]]; then
    return
  elif [[ ${claim_origin[$1]} != none && ${is_needed[$1]} ]]; then
    claim_id[$1]=${plan[owner-id]} claim_state[$1]=absent
  elif is_as_claimed "$1" && { [[ ${file_state[$1]} || ! -e $1 ]] || release_folder "$1"; }; then
    need_folders "$1"
    add_change "$1" reverted
  else
    report skipped "${path_of[$1]}" 'something else has changed it since'
  fi
}

print_ledger() {
  local target
  for target in "${!claim_id[@]}"; do
    [[ ${claim_id[$target]} ]] &&
      print_record file "${claim_id[$target]}" "${claim_name[$target]}" "${claim_state[$target]}" "${claim_origin[$target]}" "${path_of[$target]}" "$target"
  done
  for target in "${!made_folder[@]}" "${new_folders[@]}"; do
    [[ ${made_folder[$target]} == leaving ]] || print_record folder "$target"
  done
  for target in "${!unit_record[@]}"; do
    [[ ${unit_record[$target]} ]] && print_record unit "$target" "${unit_record[$target]}"
  done
  return 0
}

# Each change keeps its originals in a folder of its own, because one change's file may have the path of another's folder.
plan_ledger() {
  local target number=1
  while [[ -e $state_folder/originals-$number ]]; do ((number++)); done
  for target in "${wanted_targets[@]}"; do
    if [[ ! ${claim_id[$target]} ]]; then
      claim_origin[$target]=none
      [[ ${file_state[$target]} ]] &&
        originals_folder=originals-$number claim_origin[$target]=originals-$number${target:1} new_originals+=("$target")
    fi
    claim_id[$target]=${plan[owner-id]} claim_name[$target]=${plan[owner-name]} claim_state[$target]=${wanted_state[$target]}
  done
  for target in "${!made_folder[@]}"; do
    release_folder "$target"
  done
  new_ledger=$(print_ledger | sort) && new_ledger=$(write_records ledger "$new_ledger") || exit 3
  [[ -e $ledger_file && $(<"$ledger_file") == "$new_ledger" ]] && return
  read_states "$ledger_file" || exit 3
  add_change "$ledger_file" replaced
}
