// Recognises a script that never started, because sudo refused or the host has no sudo or bash.

/** sudo exits with 1 when it refuses, and a shell with 126 or 127 when it cannot run a program. */
const EXIT_CODES: readonly (number | undefined)[] = [1, 126, 127];

/** The wordings are those of sudo and of sudo-rs, whose earlier releases start each line with `sudo-rs:`. */
export function explainNoShell(exitCode: number | undefined, stderr: string): string | undefined {
  // sudo also prints warnings, such as "unable to resolve host", before a script that it does run.
  if (!EXIT_CODES.includes(exitCode)) return undefined;
  if (/(password|authentication|interaction) is required|terminal is required to/i.test(stderr))
    return "sudo wants a password; allow NOPASSWD for this user";
  if (/must have a tty/i.test(stderr)) return "sudo wants a terminal; turn off requiretty for this user";
  if (/(sudo|bash)'?: (command )?not found|(not found|unknown command): (sudo|bash)/i.test(stderr))
    return `the host needs bash, and sudo unless the user is root: ${stderr.trim()}`;
  return /^sudo(-rs)?: |^Sorry, user |sudoers|not allowed to run sudo/im.test(stderr)
    ? `sudo refused to run bash as root: ${stderr.trim()}`
    : undefined;
}
