# Every variable that crosses functions. Any other is local, and a test holds the applier to this table.
# Each transaction and each recovery runs in a subshell, and so starts with its own variables empty.
#
# A "target" is a path of the node with its folders' links resolved, written as ./etc/hosts.
# A "state" is a file's digest, mode, uid and gid, with spaces between them; or `link` and its text; or `absent`.
# [] marks a list, and {} a map. A list inside a map has tabs between its items.
#
# This run
#   REPLY                    the result of the last function that says it "gives" one, since $(…) would cost a process
#   run_mode                 the first argument. The commands for a held change run as `apply`
#   is_live                  systemd runs here, and there is no ROOT
#   state_folder ledger_file tab
#   is_refused               something has been refused, so nothing may be written
#   is_mixed                 a recovery has met something that it cannot undo
#   cache{}                  the folders, accounts and units to enable that have been looked up
#
# The plan
#   plan{}                   by name, each record but the files; one that repeats is a list
#   plan_file{}              by a file's number, a dot and a field
#   section_files{}          by section, its files' numbers; the configuration's section is `config`
#   hotfix_sections[] actions[]
#
# What is wanted, and what is there
#   wanted_targets[] wanted_file{} wanted_state{} file_state{}
#   path_of{}                by target, the path as the plan or the ledger has it
#   is_needed{}              by folder, something wanted lies beneath it
#
# The ledger: read into these, changed here, and written from here
#   claim_id{} claim_name{} claim_state{} claim_origin{}
#                            by target; a claim with no id is dropped
#   made_folder{}            by folder that we made, `staying` or `leaving`
#   unit_record{}            by owner, unit and aspect, how we found that unit
#   is_foreign{}             for a first boot or a rollout, each target that a FlexNode has claimed
#
# The change
#   changed_targets[] old_state{}
#   verb_of{}                by target: created, replaced, removed or reverted
#   anchor_of{} stage_of{}   by folder, the nearest existing one at or above it; and where in that its new files wait
#   new_folders[]            parents first
#   old_folders[]            children first; read from a journal, each has its mode, uid and gid
#   old_unit_state{}         by unit: active, activating, inactive, oneshot or reloaded
#   units_to{}               by step, its units
#   due_scripts[]            the fields of each, to run again after a rollback
#   due_actions[]            for the report
#   change{}                 units: it carries the plan's units. files: it changes more than the ledger
#                            reload: systemd has to. reboot: the health check has to wait for one
#                            ledger: the next one's text. first_claim: the owner had no file here
#                            originals: the folder for the host's own files that it replaces
#                            disabled: the units that had no link. must_run: those that may not fail after their start

declare_maps() {
  declare -gA cache plan plan_file section_files wanted_file wanted_state file_state path_of is_needed=([.]=1)
  declare -gA claim_id claim_name claim_state claim_origin made_folder unit_record is_foreign
  declare -gA old_state verb_of anchor_of stage_of old_unit_state units_to change
}
