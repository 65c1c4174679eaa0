# What a transaction does to systemd, and the health check. Under a ROOT only the check runs.

control_units() {
  timeout 300 systemctl "$@" 9<&-
}

unit_is_active() {
  control_units -q is-active -- "$1"
}

# A machine that requires a missing or masked service never starts again. Each entry is
# `unit/template`. A folder that holds no systemd cannot be judged.
require_services() {
  local entry unit folder
  resolve_path /lib/systemd/system
  [[ -d $resolved_path ]] || return
  for entry in ${plan_setting[requires]}; do
    for unit in "${entry%/*}" "${entry#*/}"; do
      for folder in {etc,run,usr/local/lib,usr/lib,lib}/systemd/system run/systemd/{transient,generator{,.late}}; do
        resolve_path "$folder/$unit"
        [[ $resolved_path == ./dev/null ]] && break 2
        [[ -f $resolved_path ]] && continue 3
      done
    done
    refuse_plan "${entry%/*}" 'a required service that is missing or masked on this host'
  done
}

# Only a warning, since something else may install kubelet later, and its unit keeps trying.
look_for_kubelet() {
  local path
  [[ ${plan_setting[kubelet]} && $is_live ]] || return 0
  for path in ${plan_setting[kubelet]}; do
    [[ -x $path ]] && return
  done
  report_line warning kubelet "not installed, so the node cannot join yet; looked for ${plan_setting[kubelet]//$'\t'/ }"
}

plan_services() {
  local unit start=$units_to_start
  units_to_start='' units_to_restart='' needs_reload='' changes_files=''
  # A new ledger alone changes nothing that a service sees.
  [[ ${changed_targets[0]-$ledger_file} == "$ledger_file" ]] || changes_files=1
  if [[ ! $is_live ]]; then
    for unit in ${changes_files:+${plan_setting[restart]}}; do
      report_line skipped "$unit" 'systemd is not running here'
    done
    return
  fi
  for unit in $start; do
    unit_is_active "$unit" || units_to_start+=$unit$'\t'
  done
  if [[ $changes_files ]]; then
    units_to_restart=${plan_setting[restart]}
    for unit in ${plan_setting[refresh]}; do
      unit_is_active "$unit" && units_to_restart+=$'\t'$unit
    done
  fi
  [[ ${changed_targets[*]} == */systemd/* ]] && needs_reload=1
  add_journal_lines reload "$needs_reload"
  add_journal_lines restart "$units_to_restart"
  add_journal_lines stop "$units_to_start"
}

# The command may hold a secret, so bash reads it from a pipe. So may its output, which is
# kept out of the status file and handed to the caller to mask.
check_health() {
  timeout -k 2 "${plan_setting[patience]}" bash <(echo "${plan_setting[check]}") &>"$state_folder/check" </dev/null 9<&- ||
    fail_step 'health check' "exit code $?"
}

print_check_output() {
  [[ -e $state_folder/check ]] && tail -n 20 "$state_folder/check" && rm -f "$state_folder/check"
}

# shellcheck disable=SC2086
activate_services() {
  [[ ! $needs_reload ]] || control_units daemon-reload || fail_step daemon-reload
  # A blocking start would hang the boot.
  [[ ! $units_to_start ]] || control_units -q --no-block --now enable -- $units_to_start || fail_step start
  [[ ! $units_to_restart ]] || control_units restart -- $units_to_restart || fail_step restart
  [[ $changes_files && ${plan_setting[check]} ]] && check_health
}

# The files are back by now, so a unit that fails here is reported but holds nothing up.
# shellcheck disable=SC2086
revert_services() {
  [[ $is_live ]] || return 0
  [[ ${journal_list[stop]} ]] && control_units --no-block stop -- ${journal_list[stop]}
  [[ ${journal_list[stop]} ]] && control_units -q disable -- ${journal_list[stop]}
  [[ ${journal_list[reload]} ]] && control_units daemon-reload
  [[ ${journal_list[restart]} ]] || return 0
  if [[ $run_mode == apply ]]; then
    control_units reset-failed -- ${journal_list[restart]}
    control_units restart -- ${journal_list[restart]}
  else
    # During a boot these units wait for us.
    control_units --no-block try-restart -- ${journal_list[restart]}
  fi
  return 0
}
