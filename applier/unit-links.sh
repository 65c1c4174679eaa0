# Enabling, disabling and masking are links, which are planned, staged and given back just as files are.

# want_enabled UNIT: the links that `systemctl enable` would make. A link that the host already has is not claimed.
want_enabled() {
  [[ ! ${is_enabled[$1]} ]] && require_unit "$1" || return
  is_enabled[$1]=1
  local file=$resolved_path text line name names
  text=$(if [[ ${wanted_file[$file]} ]]; then write_content "${wanted_file[$file]}"; else cat "$unit_source"; fi) || exit 3
  for line in ${text//$tab/ }; do
    [[ $line =~ ^\ *(WantedBy|RequiredBy|Alias|Also)\ *=(.*) ]] || continue
    line=${BASH_REMATCH[1]} names=${BASH_REMATCH[2]}
    for name in ${names//[[:space:]]/$tab}; do
      case $line in
        WantedBy) name+=.wants/$1 ;;
        RequiredBy) name+=.requires/$1 ;;
        Also)
          [[ $tab${plan[disable]}$tab != *"$tab$name$tab"* ]] && find_unit_file "$name" after && want_enabled "$name"
          continue
          ;;
      esac
      locate_target "$unit_folder/$name"
      [[ -L $target_path && ! ${claim_id[$target_path]} ]] || want_entry "$unit_folder/$name" "link ${file:1}"
    done
  done
}

# A link that we have removed before is in the ledger, and has to stay wanted, or it would be given back.
want_links() {
  local unit link
  for unit in ${plan[unmask]}; do
    locate_target "$unit_folder/$unit"
    link=$target_path
    # If we have claimed this path, check whether the original was a mask.
    [[ ${claim_id[$link]} ]] && link=$state_folder/${claim_origin[$link]}
    [[ $link -ef /dev/null ]] && is_unmasked[$target_path]=1 && want_entry "$unit_folder/$unit" absent
  done
  for unit in ${plan[mask]}; do
    want_entry "$unit_folder/$unit" 'link /dev/null'
  done
  for unit in ${plan[disable]}; do
    find_links "$unit"
    for link in "${!claim_id[@]}"; do
      [[ ${claim_state[$link]} == absent && ($link == */*.*/"$unit" || $(readlink "$state_folder/${claim_origin[$link]}") == */"$unit") ]] &&
        unit_links+=("$link")
    done
    for link in "${unit_links[@]}"; do
      want_entry "${link:1}" absent
    done
  done
  for unit in ${plan[enable]} ${is_live:+${plan[enable-in-background]}}; do
    want_enabled "$unit"
  done
}
