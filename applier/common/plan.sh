# Reads a plan. Its text is escaped for `printf %b`, so it is only ever printed, never evaluated.

# A file belongs to the last `#hotfix` before it, or else to the configuration. A downloaded plan is read
# only by this function, so it can bring files and nothing else.
read_file_record() {
  local fields=("$@") file=${#plan_file[@]} section=${hotfix_sections[*]: -1} name at=0
  case ${fields[0]}/$# in
    '#file/'[79] | '#secret-file/'[79] | '#stock-file/7')
      printf -v 'fields[3]' %b "${fields[3]}"
      for name in kind mode digest path encoding data base owner mode-origin; do
        plan_file[$file.$name]=${fields[at++]}
      done
      section_files[${section:-config}]+=$file$tab
      ;;
    '#hotfix/2') hotfix_sections+=("${fields[1]}") ;; # only: hotfix
    *) return 1 ;;
  esac
}

# Any other record but an action is a name and a value. docs/formats.md says what each means.
read_plan_record() {
  read_file_record "$@" && return
  local name=${1:1} escaped=$2 value=''
  [[ $name/$#/$escaped =~ ^action/6/(drain|setup|run|restart|try-restart|reload|reboot)$ ]] && actions+=("${*:2}") && return
  (($# == 2)) || return
  case $name in
    image-version | custom-image | hotfix-required | kubelet-path | announce | booted-with | lock-timeout) ;;
    enable | enable-in-background) ;;
    disable | mask | unmask) ;; # only: disabling
    url | query | curl-config | download-timeout | follow) ;; # only: download
    controller | launcher) ;; # only: controller
    required-service | check | check-timeout | recovery-unit | hold) ;; # only: update
    owner-id | owner-name | former-owner | release) ;; # only: update
    *) return 1 ;;
  esac
  printf -v value %b "$escaped"
  plan[$name]+=${plan[$name]:+$tab}$value
}

# Prints the content of the plan's file with that number.
write_content() {
  local file=$1 target=$2 text=''
  case ${plan_file[$file.encoding]} in
    text)
      # bash's printf writes line by line, and echo all at once; but echo takes `-n` for an option.
      printf -v text %b "${plan_file[$file.data]}"
      if [[ $text == -* ]]; then printf %s "$text"; else echo -nE "$text"; fi
      ;;
    base64) echo "${plan_file[$file.data]}" | base64 -d ;;
    delta) write_delta "$file" "$target" ;; # only: delta
  esac
}

# A delta is `start|count|text|…`: copy lines of the target, then add text.
write_delta() { # only: delta
  local file=$1 target=$2 lines IFS='|'
  if [[ ${file_state[$target]} == "${plan_file[$file.digest]} "* ]]; then
    cat "$target"
    return
  fi
  [[ ! -f $target ]] || mapfile lines <"$target"
  # shellcheck disable=SC2086
  set -- ${plan_file[$file.data]}
  while (($#)); do
    local start=$1 count=$2 text=$3
    [[ $start/$count =~ ^[0-9]+/[0-9]+$ ]] || break
    printf %s "${lines[@]:start:count}"
    printf %b "$text"
    shift 3 || return
  done
}
