# Works out what a plan would change, without writing anything.

# want_section SECTION [REPLACE-ONLY]: adds a section's files to `wanted_targets`.
want_section() {
  local at path
  for at in ${section_files[$1]}; do
    printf -v path %b "${plan_fields[at + 3]}"
    if [[ ${plan_fields[at]} == '#stock-file' && $custom_image ]]; then
      report_line skipped "$path" 'a custom image keeps its own'
      continue
    fi
    locate_target "$path"
    if [[ -f $target_path && ! -L $target_path ]]; then
      existing_targets+=("$target_path")
    elif [[ -e $target_path || -L $target_path ]]; then
      refuse_plan "$path" "is a $(stat -c %F "$target_path"), not a regular file"
    elif [[ $2 ]]; then
      report_line skipped "$path" 'not on this image'
      continue
    fi
    [[ ${wanted_at[$target_path]} ]] && refuse_plan "$path" "the same file as ${shown_as[$target_path]}"
    wanted_targets+=("$target_path")
    wanted_at[$target_path]=$at shown_as[$target_path]=$path
    wanted_state[$target_path]="${plan_fields[at + 2]} ${plan_fields[at + 1]} $EUID"
  done
}

want_config() {
  want_section config
  require_services
  units_to_start=${plan_setting[start]}
}

want_everything() {
  want_config
  want_hotfix
}

# add_change TARGET SOURCE VERB. SOURCE is a field number of the plan, `original`, `ledger` or `none`.
add_change() {
  changed_targets+=("$1")
  change_source[$1]=$2 change_verb[$1]=$3
}

compare_target() {
  local at=${wanted_at[$1]} now=${file_state[$1]}
  if [[ $now == "${wanted_state[$1]}" ]]; then
    report_line unchanged "${shown_as[$1]}"
  elif [[ ! $now ]]; then
    add_change "$1" "$at" created
  elif [[ ${now::64} == "${plan_fields[at + 2]}" || ${plan_fields[at + 6]} =~ ^(any|${now::64})$ ]]; then
    add_change "$1" "$at" replaced
  else
    refuse_plan "${shown_as[$1]}" 'not the file that the delta was made for'
  fi
}

# plan_changes WANT: always runs in a subshell of its own, so these start empty each time.
plan_changes() {
  declare -gA resolved_folder=() wanted_at=() wanted_state=() shown_as=() file_state=() change_source=() change_verb=()
  wanted_targets=() existing_targets=() changed_targets=() new_originals=() spare_folders='' units_to_start=''
  custom_image=${plan_setting[custom]}
  local target
  "$1"
  measure_files "${existing_targets[@]}"
  for target in "${wanted_targets[@]}"; do
    compare_target "$target"
  done
  [[ ${plan_setting[owner]} ]] && plan_ledger
}

list_changes() {
  local target
  for target in "${changed_targets[@]}"; do
    report_line applied "${shown_as[$target]-${target:1}}" "${change_verb[$target]}" 2>&1
  done
}
