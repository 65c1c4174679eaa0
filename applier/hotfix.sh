# Chooses the hotfix that fits this node. A section is named `distros:base:patch:digest`,
# where an empty base or patch fits any image, and only a hosted package has a digest.

# os-release is read, never sourced.
read_distro() {
  read_node_file /etc/os-release || read_node_file /usr/lib/os-release
  node_text=" ${node_text//[\"\']/} "
  case ${node_text//[^!-~]/ } in
    *' VARIANT_ID=osguard '*) node_distro=osguard ;;
    *' VARIANT_ID=azurecontainerlinux '* | *' ID=azurecontainerlinux '*) node_distro=acl ;;
    *' ID=ubuntu '*) node_distro=ubuntu ;;
    *' ID=flatcar '*) node_distro=flatcar ;;
    *' ID=mariner '* | *' ID=azurelinux '*) node_distro=azurelinux ;;
    *) node_distro=other ;;
  esac
}

# If the node reports its image version, that is used instead of the plan's. One that is garbled fits no versioned hotfix.
read_image() {
  local pattern='([0-9]{6}\.[0-9]{2})\.([0-9]+)'
  resolve_path /opt/azure/containers/aks-node-controller
  if [[ ! -x $resolved_path || ! $(timeout 10 "$resolved_path" version 2>/dev/null) =~ $pattern ]]; then
    read_node_file /etc/aks-bootstrap/image-version
    node_text=${node_text:-${plan[image-version]}}
    [[ $node_text =~ $pattern ]]
  fi
  node_base=${BASH_REMATCH[1]:-${node_text:+unknown}} node_patch=${BASH_REMATCH[2]:-0}
}

# Sets `chosen_section`, and for a hosted package `chosen_version` and `chosen_digest`.
choose_section() {
  for chosen_section in "${hotfix_sections[@]}"; do
    [[ $chosen_section =~ ^(.*):(.*):([0-9]*):(.*)$ ]] || continue
    set -- "${BASH_REMATCH[@]:1}"
    chosen_version=$2.$3 chosen_digest=$4
    [[ ,$1, == *,$node_distro,* ]] || continue
    [[ ! $2 || ! $node_base ]] && return
    [[ $2 == "$node_base" ]] && { [[ ! $3 ]] || ((10#$3 > 10#$node_patch)); } && return
  done
  return 1
}

want_chosen_section() {
  report selected hotfix "$chosen_section"
  want_section "$chosen_section" replace-only
  return 0
}

# report_no_hotfix REPORTER…: adds the reason and the code.
report_no_hotfix() {
  local code=no-hotfix
  [[ $node_base == unknown ]] && code=image-unknown
  "$@" "none fits $node_distro, image ${node_base:-unknown}.$node_patch" "$code"
}

want_hotfix() {
  [[ ${hotfix_sections[0]}${plan[follow]} ]] || return
  read_distro
  read_image
  [[ ${plan[follow]} ]] && follow_channel && return
  if ! choose_section; then
    if [[ ${plan[hotfix-required]} ]]; then
      report_no_hotfix refuse 'required hotfix'
    else
      report_no_hotfix report skipped hotfix
    fi
  elif [[ $chosen_digest ]]; then
    want_download || refuse hotfix 'could not be downloaded' no-download
  else
    want_chosen_section
  fi
}
