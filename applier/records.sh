# Plans, journals and ledgers hold one record on each line, between a versioned header and `#end`.
# A record is fields with tabs between them, and no field is empty.

# read_records KIND READER < TEXT: calls READER with each record's fields, and sets `record_version`.
# Reports and fails if the text is not whole, or READER does not know a record.
read_records() {
  local IFS=$'\n' lines at=1
  # Not `read` or `mapfile`, which take a pipe one byte at a time.
  # shellcheck disable=SC2207
  lines=($(cat))
  IFS=$'\t\n' record_version=${lines[0]#"#aks-bootstrap-$1$tab"}
  if [[ $record_version == [12] && ${lines[-1]} == '#end' ]]; then
    # shellcheck disable=SC2086
    while "$2" ${lines[at]}; do ((at++)); done
    ((at == ${#lines[@]} - 1)) && return
  fi
  report refused "$1" 'cut short, or has an unknown version or record' unreadable
  return 1
}

print_record() {
  echo "$*"
}

# write_records KIND LINES
write_records() {
  echo "#aks-bootstrap-$1${tab}2"$'\n'"$2"$'\n#end'
}
