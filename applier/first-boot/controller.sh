# If the controller's unit is enabled, the launcher script is not used, or the controller would run twice.
# The file in /run tells the boot script that the controller has been launched during this boot.
launch_controller() {
  local launcher=/opt/azure/containers/aks-node-controller-launcher.sh
  : >/run/aks-bootstrap-launched
  if [[ -e /opt/azure/containers/provision.complete ]]; then
    report skipped "${plan[controller]}" 'provision.complete exists'
  elif [[ ${plan[launcher]} && -f $launcher ]] && ! call_systemd -q is-enabled "${plan[controller]}"; then
    umask 022
    mkdir -p /var/log/azure
    env -u LC_ALL setsid bash "$launcher" &>/var/log/azure/aks-node-controller.output </dev/null 9<&- &
    umask 077
  else
    call_systemd --no-block start "${plan[controller]}"
  fi
}
