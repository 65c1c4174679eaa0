# Every variable that crosses functions. Any other is local, and a test holds the applier to this table.
# Each transaction and each recovery runs in a subshell, and so starts with its own variables empty.
#
# A "target" is a path of the node with its folders' links resolved, written as ./etc/hosts.
# A "state" is a file's digest, mode, uid and gid, with spaces between them; or `link` and its text; or `absent`.
# [] marks a list, and {} a map.
#
# This run, from main.sh
#   run_mode boot_marker     the first and third argument. The commands for a held change run as `apply`
#   is_live                  systemd runs here, and there is no ROOT
#   tab stage_name unit_folder
#                            constants
#   state_folder journal_file scratch_file ledger_file backup_folder
#   is_retry                 an earlier first boot of this instance, with this plan, did not finish
#   is_refused               something has been refused, so nothing may be written
#   is_mixed                 a recovery has met something that it cannot undo
#
# The plan, from plan.sh
#   plan{}                   by name, each record but the files; one that repeats is a list with tabs
#   file_kind[] file_mode[] file_digest[] file_path[] file_encoding[] file_data[] file_base[]
#   file_owner[] file_mode_origin[]
#                            by the file's number
#   actions[]                each with its fields, in the order in which they run
#   hotfix_sections[] last_section
#   section_files{}          by section, its files' numbers; the configuration's section is `config`
#
# What is wanted and what is there, from changes.sh, paths.sh and hotfix.sh
#   wanted_targets[] wanted_file{} wanted_state{}
#   path_of{}                by target, the path as the plan or the ledger has it
#   is_enabled{}             by unit, the links that enable it are already among what is wanted
#   is_managed{}             by unit, the plan says whether it is to run
#   is_unmasked{}            by target, each mask that is to go
#   wants_units              this transaction is the one that carries the plan's units
#   file_state{}             by target, for each regular file or link that has been measured
#   resolved_folder{} account_text{}
#                            caches
#   node_distro node_base node_patch chosen_section chosen_version chosen_digest
#
# The ledger, from ledger.sh: read into these, changed here, and written from here
#   claim_id{} claim_name{} claim_state{} claim_origin{}
#                            by target; a claim with no id is dropped
#   made_folder{}            by folder that we made, `staying` or `leaving`
#   unit_record{}            by owner, unit and aspect, how we found that unit
#   is_foreign{}             for a first boot or a rollout, each target that a FlexNode has claimed
#   new_ledger               the text of the next ledger
#   is_first_claim           the owner had no file here
#
# The change, as journal.sh writes and reads it
#   changed_targets[] old_state{}
#   anchor_of{}              by folder, the nearest existing folder at or above it, which holds its stage
#   new_folders[]            parents first
#   old_folders[]            children first; read back, each has its mode, uid and gid
#   originals_folder         where this change keeps the host's own files that it replaces
#   old_unit_state{}         by unit: active, activating, inactive, oneshot or reloaded
#   was_disabled[]           the units that had no link
#   due_scripts[]            the fields of each, to run again after a rollback
#   needs_reload
#
# The rest of the change, which recovery has no use for
#   verb_of{}                by target: created, replaced, removed or reverted
#   changes_files            it changes more than the ledger
#   new_originals[]          the targets to copy to `originals_folder`
#   stage_of{}               by folder, where its new files wait
#   is_needed{}              by folder, something wanted lies beneath it
#   is_changed{}             by path
#   step_of{} units_to{}     by unit, what is done to it; and by step, its units
#   must_run[]               if one of these units fails just after its start, the change is rolled back
#   due_actions[]            for the report
#   needs_reboot             the health check has to wait until after a reboot
#
# Results, each set by the function whose comment names it
#   resolved_path target_path node_text folder_entries[] fetched unit_state unit_source unit_links[]
#   record_version complete_file result_file wanted_uid wanted_gid

declare_maps() {
  declare -gA section_files wanted_file wanted_state file_state resolved_folder account_text claim_id claim_name claim_state claim_origin path_of
  declare -gA made_folder unit_record old_state old_unit_state verb_of anchor_of stage_of
  declare -gA is_enabled is_managed is_unmasked is_changed is_foreign step_of units_to
  declare -gA plan is_needed=([.]=1)
}
