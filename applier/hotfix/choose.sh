# Chooses the hotfix that fits this node. A section is named `distros:base:patch:digest`,
# where an empty base or patch fits any image, and only a hosted package has a digest.

# Gives the distro. os-release is read, never sourced.
read_distro() {
  read_node_file /etc/os-release || read_node_file /usr/lib/os-release
  REPLY=" ${REPLY//[\"\']/} "
  case ${REPLY//[^!-~]/ } in
    *' VARIANT_ID=osguard '*) REPLY=osguard ;;
    *' VARIANT_ID=azurecontainerlinux '* | *' ID=azurecontainerlinux '*) REPLY=acl ;;
    *' ID=ubuntu '*) REPLY=ubuntu ;;
    *' ID=flatcar '*) REPLY=flatcar ;;
    *' ID=mariner '* | *' ID=azurelinux '*) REPLY=azurelinux ;;
    *) REPLY=other ;;
  esac
}

# Gives the image's `base.patch`. If the node reports its own, that is used instead of the plan's.
# With no version the base is empty. A garbled one has the base `unknown`, which fits no versioned hotfix.
read_image() {
  local pattern='([0-9]{6}\.[0-9]{2})\.([0-9]+)' text=''
  resolve_path /opt/azure/containers/aks-node-controller
  if [[ ! -x $REPLY || ! $(timeout 10 "$REPLY" version 2>/dev/null) =~ $pattern ]]; then
    read_node_file /etc/aks-bootstrap/image-version
    text=${REPLY:-${plan[image-version]}}
    [[ $text =~ $pattern ]]
  fi
  REPLY=${BASH_REMATCH[1]:-${text:+unknown}}.${BASH_REMATCH[2]:-0}
}

# Gives the first section that fits.
choose_section() {
  local distro=$1 node_base=${2%.*} node_patch=${2##*.} base patch
  for REPLY in "${hotfix_sections[@]}"; do
    [[ $REPLY =~ ^(.*):(.*):([0-9]*):.*$ && ,${BASH_REMATCH[1]}, == *,$distro,* ]] || continue
    base=${BASH_REMATCH[2]} patch=${BASH_REMATCH[3]}
    [[ ! $base || ! $node_base ]] && return
    [[ $base == "$node_base" ]] || continue
    if [[ ! $patch ]] || ((10#$patch > 10#$node_patch)); then return 0; fi
  done
  return 1
}

# A hotfix replaces files, and creates none.
want_section() {
  local section=$1 file path
  report selected hotfix "$section"
  for file in ${section_files[$section]}; do
    path=${plan_file[$file.path]}
    if [[ ${plan_file[$file.kind]} == '#stock-file' && ${plan[custom-image]} ]]; then
      report skipped "$path" 'not replaced on a custom image'
    elif locate_target "$path" && ! exists "$REPLY"; then
      report skipped "$path" 'not on this image'
    else
      want_file "$file"
    fi
  done
  return 0
}

# report_no_hotfix DISTRO IMAGE REPORTER…: adds the reason and the code.
report_no_hotfix() {
  local distro=$1 image=$2 code=no-hotfix
  [[ $image == unknown.* ]] && code='image-unknown'
  "${@:3}" "none fits $distro, image ${image/#./unknown.}" "$code"
}

want_hotfix() {
  local distro image reporter=(report skipped hotfix)
  [[ ${hotfix_sections[0]}${plan[follow]} ]] || return
  read_distro
  distro=$REPLY
  read_image
  image=$REPLY
  [[ ${plan[follow]} ]] && follow_channel "$distro" "$image" && return # only: download
  if ! choose_section "$distro" "$image"; then
    [[ ${plan[hotfix-required]} ]] && reporter=(refuse 'required hotfix')
    report_no_hotfix "$distro" "$image" "${reporter[@]}"
  elif [[ ${REPLY##*:} ]]; then # only: download
    want_download "$distro" "$REPLY" || refuse hotfix 'could not be downloaded' no-download
  else
    want_section "$REPLY"
  fi
}
