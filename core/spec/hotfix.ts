import { z } from "zod";
import { withRole } from "./roles";
import { fields, localPath, seconds, url } from "./fields";
import type { Named } from "./fields";

const schema = fields({
  /** A payload file, a package folder or a channel folder, relative to the spec file or the Pulumi program. */
  path: withRole("structure", localPath),
  /**
   * How custom data carries the fix: whole files, changed lines, or a download. SSH always sends whole files.
   * @default "inline"
   */
  delivery: z.enum(["inline", "delta", "url"]).default("inline"),
  /**
   * Where a copy of the channel is hosted. A query, such as a SAS, is treated as a secret.
   * @default none; `delivery: url` needs it
   */
  url: url("https").optional(),
  /**
   * Whether a new node asks the hosted channel for the current version, with `delivery: url`. Whoever can write to that
   * host then has root on new nodes.
   * @default false
   */
  follow: z.boolean().default(false),
  /**
   * The proxy for the download, with `delivery: url`.
   * @default the `aks` provisioner's; else `https_proxy` from the node's environment or /etc/environment
   */
  proxy: url("http", "https").optional(),
  /**
   * How long each of the three attempts at a download may take, with `delivery: url`.
   * @default 20
   */
  timeoutSeconds: seconds().optional(),
  /**
   * Whether provisioning stops when the hotfix cannot be applied.
   * @default false: the node goes on with the image's scripts
   */
  required: z.boolean().default(false),
});

export interface HotfixSchema extends Named<typeof schema> {}
export const hotfixSchema: HotfixSchema = schema;

export type HotfixSpec = z.output<typeof hotfixSchema>;
