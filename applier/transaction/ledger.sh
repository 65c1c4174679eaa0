# The ledger says which resource has claimed which file, and how we found things, so that they can be
# given back. It is replaced in the same transaction as the files that it lists. docs/formats.md has its records.
#
# Owners with the name `instance`, which a first boot and a pool's rollout have, share a second ledger,
# `instance-ledger`. A FlexNode treats their files as the host's own, and they leave a FlexNode's files alone.

read_ledger_record() {
  local kind=$1 subject=$2 unit=$3 aspect=$4 found=$5
  case $kind/$# in
    file/7) read_claim "${@:2}" ;;
    folder/2)
      locate_target "${subject:1}" || return 0
      if [[ -d $REPLY && ! -L $REPLY ]]; then made_folder[$REPLY]=staying; fi
      ;;
    unit/5) unit_record[$subject$tab$unit$tab$aspect]=$found ;;
    *) return 1 ;;
  esac
}

# Since the claim was written, the file's folder may have been moved and replaced by a link.
# So look for the file where its target leads now, and if it is not there, where its path does.
read_claim() {
  local id=$1 name=$2 state=$3 origin=$4 path=$5 target=$6
  locate_target "${target:1}" || return 0
  target=$REPLY
  is_listed "$id" "${plan[former-owner]}" && id=${plan[owner-id]} # only: update
  if ! exists "$target" && locate_target "$path"; then
    read_states "$REPLY" || exit 3
    [[ "${file_state[$REPLY]} " == "$state "* ]] && target=$REPLY
  fi
  claim_id[$target]=$id claim_name[$target]=$name claim_state[$target]=$state claim_origin[$target]=$origin path_of[$target]=$path
}

# A first boot cannot be sent a migration, so this reads only what all versions share: a claim ends in its paths.
# A path of someone else's that leads nowhere is no reason to refuse our plan.
read_foreign_claims() {
  local is_refused ledger=$state_folder/ledger
  [[ ! -e $ledger ]] || read_records ledger '[12]' read_foreign_claim <"$ledger" || exit 2
}

read_foreign_claim() {
  local field
  for field in "${@:4}"; do
    [[ $field =~ ^\.?(/.*) ]] && locate_target "${BASH_REMATCH[1]}" && is_foreign[$REPLY]=1
  done
  (($# > 1))
}

refuse_foreign_changes() { # only: update
  local target
  read_foreign_claims
  for target in "${changed_targets[@]}"; do
    [[ ${is_foreign[$target]} ]] && refuse "${target:1}" "claimed by a FlexNode, in ${state_folder:1}/ledger"
  done
}

# remember_unit UNIT ASPECT VALUE: only the first value counts, since that is how we found the unit.
remember_unit() {
  : "${unit_record[${plan[owner-id]}$tab$1$tab$2]:=$3}"
}

# Moves what another owner remembered about units to this owner.
take_unit_records() {
  local id=$1 record
  for record in "${!unit_record[@]}"; do
    [[ $record == "$id$tab"* && ${unit_record[$record]} ]] || continue
    unit_record[${plan[owner-id]}${record#"$id"}]=${unit_record[$record]} unit_record[$record]=''
  done
}

# Succeeds if the file is still as we wrote it. Only the start is compared, because a claim may lack the group.
is_as_claimed() {
  [[ "${file_state[$1]-absent} " == "${claim_state[$1]} "* ]]
}

# Gives back the files that have left the plan.
release_targets() {
  local target leaving=()
  change['first_claim']=${wanted_targets[0]}
  for target in "${!claim_id[@]}"; do
    if [[ ${claim_id[$target]} == "${plan[owner-id]}" ]]; then
      change['first_claim']=''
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
    [[ ${claim_origin[$target]} == none || ${is_needed[$target]} ]] || continue
    [[ ${file_state[$target]} ]] && is_as_claimed "$target" && add_change "$target" removed
  done
  for target in "${leaving[@]}"; do release_original "$target"; done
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
  local target records number=1
  while [[ -e $state_folder/originals-$number ]]; do ((number++)); done
  for target in "${wanted_targets[@]}"; do
    if [[ ! ${claim_id[$target]} ]]; then
      claim_origin[$target]=none
      [[ ${file_state[$target]} ]] && change[originals]=originals-$number claim_origin[$target]=originals-$number${target:1}
    fi
    claim_id[$target]=${plan[owner-id]} claim_name[$target]=${plan[owner-name]} claim_state[$target]=${wanted_state[$target]}
  done
  for target in "${!made_folder[@]}"; do release_folder "$target"; done
  records=$(print_ledger | sort) && change[ledger]=$(write_records ledger "$records") || exit 3
  [[ -e $ledger_file && $(<"$ledger_file") == "${change[ledger]}" ]] && return
  read_states "$ledger_file" || exit 3
  add_change "$ledger_file" replaced
  for target in "${changed_targets[@]}"; do
    [[ ${verb_of[$target]} == reverted ]] && add_change "$state_folder/${claim_origin[$target]}" removed
  done
  discard_stray_originals # only: update
}
