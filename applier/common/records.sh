# Plans, journals and ledgers hold one record on each line, between a versioned header and `#end`.
# A record is fields with tabs between them, and no field is empty.

# Calls the reader with the fields of each record on standard input. The version is a pattern.
# Reports and fails if the text is not whole, or the reader does not know a record.
read_records() {
  local kind=$1 version=$2 reader=$3 IFS=$'\n' lines at=1
  # Not `read` or `mapfile`, which take a pipe one byte at a time.
  # shellcheck disable=SC2207
  lines=($(cat))
  IFS=$'\t\n'
  if [[ ${lines[0]} == "#aks-bootstrap-$kind$tab"$version && ${lines[-1]} == '#end' ]]; then
    # shellcheck disable=SC2086
    while "$reader" ${lines[at]}; do ((at++)); done
    ((at == ${#lines[@]} - 1)) && return
  fi
  report refused "$kind" 'cut short, or has an unknown version or record' unreadable
  return 1
}

# read_stored journal|ledger READER FILE
read_stored() {
  read_records "$1" 2 "$2" <"$3"
}

is_version_1() { # only: update
  local file=$1 header
  [[ -e $file ]] && read -r header <"$file" && [[ $header == *"${tab}1" ]]
}

# The caller answers this refusal by sending the same plan with the migration. A rollback may bring a ledger back.
meet_old_formats() { # only: update
  local file
  for file in "$state_folder"/{journal,scratch} ${plan[owner-id]:+$ledger_file$tab$state_folder/backups/$ledger_file}; do
    is_version_1 "$file" || continue
    refuse "${file:1}" 'is in an old format' old-format
    exit 2
  done
}

print_record() {
  echo "$*"
}

# write_records KIND LINES
write_records() {
  echo "#aks-bootstrap-$1${tab}2"$'\n'"$2"$'\n#end'
}

# is_listed ITEM LIST
is_listed() {
  [[ $tab$2$tab == *"$tab$1$tab"* ]]
}
