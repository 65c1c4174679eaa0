// What any file must satisfy, whether it comes from a spec, a payload or a hotfix build.
import { z } from "zod";
import { isText } from "../basics/bytes";
import { MAX_FILE_BYTES, MIB } from "../basics/limits";
import { NODE_PATHS } from "../basics/node-paths";
import { refuse } from "../basics/problems";
import { onChangeSchema } from "./units";
import { withRole } from "./roles";
import { fields, localPath, text } from "./fields";
import type { Named, TextField } from "./fields";

export const nodePath: TextField = text((path) => {
  const names = path.split("/").slice(1);
  if (/\p{Cc}/u.test(path)) refuse("holds a control character");
  if (!path.startsWith("/")) refuse("must be an absolute path");
  if (names.some((name) => /^\.{0,2}$/.test(name))) refuse("must be a clean path to a file: no ., .., // or final /");
  if (/^\/(proc|sys|dev)(\/|$)/.test(path)) refuse("is under /proc, /sys or /dev, which hold no ordinary files");
  if (`${path}/`.startsWith(`${NODE_PATHS.state}/`) || names.includes(".aks-bootstrap-stage")) {
    refuse("is where the applier keeps its own files");
  }
  const tooLong = Buffer.byteLength(path) > 1024 || names.some((name) => Buffer.byteLength(name) > 255);
  return tooLong ? refuse("is too long: at most 1,024 bytes, and 255 for a name") : path;
});

const MODE_ADVICE = 'must be an octal mode from "0001" to "0777", as text: write "0755"';

export const permissions: TextField = z.string(MODE_ADVICE).pipe(
  text((mode) => {
    const [, digits] = /^(?:0o|0{0,2})([0-7]{3})$/.exec(mode) ?? [];
    return digits && digits !== "000" ? `0${digits}` : refuse(MODE_ADVICE);
  }),
);

export const textOrBytes = z.union([z.string(), z.custom<Uint8Array>((value) => value instanceof Uint8Array)], {
  error: (issue) => (issue.input === undefined ? "is required" : "must be text or bytes"),
});

export function checkContent(content: Buffer): Buffer {
  if (content.length > MAX_FILE_BYTES) refuse(`is larger than the limit of ${MAX_FILE_BYTES / MIB} MiB`);
  if (/^(efbbbf2321|fffe23002100|feff00230021)/.test(content.toString("hex", 0, 6))) {
    refuse("is a script with a byte-order mark before #!, so it would not run; save it as UTF-8 without one");
  }
  if (content.toString("latin1", 0, 2) === "#!") {
    // A self-extracting script may hold any bytes after its first line.
    const script = isText(content) ? content : content.subarray(0, content.indexOf("\n") + 1);
    if (script.includes("\r\n")) refuse("is a script with CRLF line endings, so it would not run; save it with LF");
  }
  return content;
}

const ACCOUNT = /^(0|[1-9]\d{0,8}|[a-z_][\w.-]{0,63}\$?)$/i;

const owner = z
  .union([z.string(), z.number()], "must be user or user:group")
  .transform(String)
  .pipe(
    text((typed) => {
      const accounts = typed.split(":");
      const isValid = accounts.length <= 2 && accounts.every((account) => ACCOUNT.test(account));
      return isValid ? typed : refuse("must be user or user:group, by name or number, such as daemon:daemon");
    }),
  );

const schema = fields({
  /**
   * The absolute path, of at most 1,024 bytes, outside `/proc`, `/sys`, `/dev` and `/var/lib/aks-bootstrap`. Missing
   * folders are created for root, with mode 0755.
   */
  path: withRole("structure", nodePath),
  /**
   * The content, as text or bytes. A script with CRLF or a byte-order mark is refused.
   * @default read from `source`; give one of the two
   */
  content: withRole("content", textOrBytes).optional(),
  /**
   * A local file to take the content from, relative to the spec file or the Pulumi program.
   * @default none
   */
  source: withRole("content", localPath).optional(),
  /**
   * The mode, as octal text from "0001" to "0777".
   * @default "0644", with a warning if the old file's was narrower; "0600" with `secret`
   */
  permissions: withRole("structure", permissions).optional(),
  /**
   * Whether to hide the content in diffs, state and `inspect`.
   * @default false
   */
  secret: z.boolean().default(false),
  /**
   * `user` or `user:group`, by name or number, which must exist on the node. A user's name alone also gives that user's
   * group.
   * @default root for a new file; a replaced one keeps its owner and group
   */
  owner: withRole("structure", owner).optional(),
  /**
   * What follows a change to this file, and follows a rollback again.
   * @default nothing, unless the file is in a folder such as /etc/sysctl.d
   */
  onChange: onChangeSchema.optional(),
});

export interface FileSchema extends Named<typeof schema> {}
export const fileSchema: FileSchema = schema;

export type FileSpec = z.output<typeof fileSchema>;
