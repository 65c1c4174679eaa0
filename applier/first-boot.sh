# The first boot: the hotfix, which fails open, and then the configuration, which does not.

# Sets `complete_file` and `result_file`, which the CustomScript extension waits for and reads.
locate_provision_files() {
  resolve_path /opt/azure/containers/provision.complete
  complete_file=$resolved_path
  resolve_path /var/log/azure/aks/provision.json
  result_file=$resolved_path
}

# `reported` lists the files that are ours to take back: an image may ship provision.complete.
report_failure() {
  locate_provision_files
  install -d "${complete_file%/*}" "${result_file%/*}"
  {
    echo "$result_file"
    [[ -e $complete_file ]] || echo "$complete_file"
  } >>"$state_folder/reported"
  sync_folders
  local reason="${run_report//$'\n'/; }; see ${state_folder:1}/status"
  # Whatever JSON would have to escape becomes a space.
  reason=${reason//[^[:print:]]/ }
  printf '{"ExitCode":"%s","Error":"aks-bootstrap: %s","Output":""}\n' "$exit_code" "${reason//[\"\\]/ }" >"$result_file"
  : >>"$complete_file"
}

withdraw_failure() {
  # shellcheck disable=SC2046
  [[ -e $state_folder/reported ]] && rm -f $(<"$state_folder/reported") "$state_folder/reported"
}

# An enabled unit is the only launcher, or the controller would run twice.
launch_controller() {
  local launcher=/opt/azure/containers/aks-node-controller-launcher.sh
  locate_provision_files
  if [[ -e $complete_file ]]; then
    report_line skipped "$1" 'provision.complete exists'
  elif [[ ${plan_setting[launcher]} && -f $launcher ]] && ! control_units -q is-enabled "$1"; then
    umask 022
    mkdir -p /var/log/azure
    env -u LC_ALL setsid bash "$launcher" &>/var/log/azure/aks-node-controller.output </dev/null 9<&- &
    umask 077
  else
    control_units --no-block start "$1"
  fi
}

first_boot() {
  local code controller=${is_live:+${plan_setting[controller]}}
  # Cancels a queued start, which would race with ours, and clears "active (exited)".
  [[ $controller ]] && control_units stop "$controller"
  run_transaction want_boot_hotfix
  code=$?
  [[ $code == 4 || $code != 0 && ${plan_setting[required]} ]] && return "$code"
  run_transaction want_config || return
  [[ ! $controller ]] || launch_controller "$controller" || fail_step "$controller"
  echo "$boot_marker" >"$state_folder/booted"
  sync_folders
  return 0
}
