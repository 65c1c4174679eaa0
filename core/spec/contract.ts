import { isIP } from "node:net";
import { z } from "zod";
import { refuse } from "../basics/problems";
import { TOKEN } from "../basics/secret-text";
import { withoutNulls } from "../basics/tree";
import { certificates, fields, text } from "./fields";
import type { Named, TextField } from "./fields";
import { kubeletConfig } from "./kubelet-config";
import { flagName, kubeletFlags } from "./kubelet-flags";
import { labels, taints } from "./labels";
import { withRole } from "./roles";

export const apiServer: TextField = text((value) => {
  const typed = value.trim();
  if (/^(?!https:)[a-z]+:\/\//i.test(typed)) refuse("must use https://, or the token would travel in the clear");
  const [, host = ""] = /^(?:https:\/\/)?((?:[\w.-]+|\[[\da-f:.]+\])(?::[1-9]\d*)?)\/*$/i.exec(typed) ?? [];
  const origin = `https://${host}`;
  return URL.canParse(origin) ? new URL(origin).origin : refuse("must be a host or https://host[:port], with no path");
});

export const bootstrapToken: TextField = text((value) =>
  TOKEN.test(value.trim()) ? value.trim() : refuse("must be 6 and then 16 characters of a-z and 0-9, joined by a dot"),
);

export const timestamp: TextField = text((value) =>
  z.iso.datetime({ offset: true }).or(z.iso.date()).safeParse(value).success
    ? new Date(value).toISOString().replace(/\.\d+Z$/, "Z")
    : refuse("must be a date, or a time with its zone, such as 2027-01-31T12:00:00Z"),
);

const kubernetesVersion = text(
  (value) => /^v?(1\.\d+(\.\d+(-[\w.-]+)?)?)$/.exec(value)?.[1] ?? refuse("must be a version such as 1.34.3"),
);

const written = fields({
  /** The API server, as a host or as `https://host[:port]`. A loopback address warns. */
  apiServer,
  /** The cluster's CA, as PEM or as the base64 in a kubeconfig. An expired one warns. */
  caCert: certificates,
  /**
   * The bootstrap token, `id.secret`. Always treated as a secret.
   * @default none; it is required, except for a `flex` agent with a managed identity or a service principal
   */
  bootstrapToken: withRole("token", bootstrapToken).optional(),
  /**
   * When the token expires, as an ISO date or time. A preview warns from 30 days before.
   * @default no warning
   */
  bootstrapTokenExpiry: timestamp.optional(),
  /**
   * The kubelet's version, such as `1.34.3`. The `aks` and `flex` provisioners need all three numbers.
   * @default whatever the image has
   */
  kubernetesVersion: kubernetesVersion.optional(),
  /**
   * The address of the cluster's DNS service.
   * @default 10.0.0.10 with `aks` and `flex`; none with `custom`
   */
  clusterDns: text((value) =>
    isIP(value) && !value.includes("%") ? value : refuse("must be an IP address"),
  ).optional(),
  /**
   * The labels that the node registers with. Keys under `kubernetes.io` and `k8s.io` must be on kubelet's allow-list.
   * @default none
   */
  labels: labels.default({}),
  /**
   * The taints that the node registers with: `key=value:Effect`, `key:Effect` or an object.
   * @default none
   */
  taints: taints.default([]),
  /**
   * Kubelet flags, with or without `--`. Each replaces our default of the same name, and `null` takes it out. A value
   * is ASCII with no space, quote, `\` or `$`; write `""` for an empty one.
   * @default none
   */
  kubeletFlags: kubeletFlags.default({}),
  /**
   * The default flags to take out, by name. A loaded spec lists the nulls of `kubeletFlags` here.
   * @default none
   */
  omittedKubeletFlags: z.array(flagName).optional(),
  /**
   * Fields of KubeletConfiguration, with `custom` and `aks`. A change restarts kubelet if it is running.
   * @default none
   */
  kubeletConfig: kubeletConfig.optional(),
});

/** Flags set to null move to a list of their own, because programs and `bootstrap.yaml` expect a map of text. */
const schema = written.transform(({ kubeletFlags: flags, omittedKubeletFlags = [], ...rest }) => {
  const names = new Set([...omittedKubeletFlags, ...Object.keys(flags)]);
  const given = withoutNulls(flags);
  const omitted = [...names].filter((name) => !Object.hasOwn(given, name)).sort();
  return { ...rest, kubeletFlags: given, ...(omitted.length > 0 ? { omittedKubeletFlags: omitted } : {}) };
});

export interface ContractSchema extends Named<typeof schema> {}
export const contractSchema: ContractSchema = schema;

export type Contract = z.output<typeof contractSchema>;
