# Enabling, disabling and masking are links, which are planned, staged and given back just as files are.

# Wants the links that `systemctl enable` would make. A link that the host already has is not claimed.
want_enabled() {
  local unit=$1 file source text line key names name
  [[ ! ${cache[enabled:$unit]} ]] && require_unit "$unit" || return
  cache[enabled:$unit]=1 file=${REPLY%"$tab"*} source=${REPLY#*"$tab"}
  text=$(if [[ ${wanted_file[$file]} ]]; then write_content "${wanted_file[$file]}" "$file"; else cat "$source"; fi) || exit 3
  for line in ${text//$tab/ }; do
    [[ $line =~ ^\ *(WantedBy|RequiredBy|Alias|Also)\ *=(.*) ]] || continue
    key=${BASH_REMATCH[1]} names=${BASH_REMATCH[2]}
    for name in ${names//[[:space:]]/$tab}; do
      case $key in
        WantedBy) name+=.wants/$unit ;;
        RequiredBy) name+=.requires/$unit ;;
        Also)
          ! is_listed "$name" "${plan[disable]}" && find_unit_file "$name" after && want_enabled "$name"
          continue
          ;;
      esac
      locate_target "/etc/systemd/system/$name"
      [[ -L $REPLY && ! ${claim_id[$REPLY]} ]] || want_entry "/etc/systemd/system/$name" "link ${file:1}"
    done
  done
}

# is_mask_to_go TARGET
is_mask_to_go() { # only: disabling
  [[ $1 -ef /dev/null ]] && is_listed "${path_of[$1]#/etc/systemd/system/}" "${plan[unmask]}"
}

# A link that we have removed before is in the ledger, and has to stay wanted, or it would be given back.
want_disabled() { # only: disabling
  local unit=$1 link links
  find_links "$unit"
  links=$REPLY
  for link in "${!claim_id[@]}"; do
    [[ ${claim_state[$link]} == absent ]] || continue
    [[ $link == */*.*/"$unit" || $(readlink "$state_folder/${claim_origin[$link]}") == */"$unit" ]] && links+=$link$tab
  done
  for link in $links; do want_entry "${link:1}" absent; done
}

want_links() {
  local unit
  for unit in ${plan[unmask]}; do # only: disabling
    locate_target "/etc/systemd/system/$unit"
    # If we have claimed this path, check whether the original was a mask.
    [[ ${claim_id[$REPLY]} ]] && REPLY=$state_folder/${claim_origin[$REPLY]}
    [[ $REPLY -ef /dev/null ]] && want_entry "/etc/systemd/system/$unit" absent
  done
  for unit in ${plan[mask]}; do want_entry "/etc/systemd/system/$unit" 'link /dev/null'; done # only: disabling
  for unit in ${plan[disable]}; do want_disabled "$unit"; done # only: disabling
  for unit in ${plan[enable]} ${is_live:+${plan[enable-in-background]}}; do want_enabled "$unit"; done
}
