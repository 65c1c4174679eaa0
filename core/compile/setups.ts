// Our own scripts, which follow a change to the files of a folder that some program has to read.
import { SETUP_ANY_TRUST_STORE, SETUP_MODULES, SETUP_REGISTRIES, SETUP_SYSCTL } from "../../applier/text";
import { withArguments } from "../basics/formats";
import { warning } from "../basics/notices";
import type { Notice } from "../basics/notices";
import type { FieldPath } from "../basics/problems";
import type { Action, StreamFile } from "../plan/plan";

export const CA_FOLDERS = {
  debian: "/usr/local/share/ca-certificates",
  redHat: "/etc/pki/ca-trust/source/anchors",
  flatcar: "/etc/ssl/certs",
} as const;

/** Where the distro is not known, a CA goes into two folders under this name, and the result is checked. */
export const ANY_DISTRO_CA: string = "aks-bootstrap-any";

interface KnownFolder {
  /** What the action is called in a report and in Pulumi's state, and what it does. */
  readonly words: readonly [name: string, does: string];
  readonly folder: RegExp;
  /** The program skips any other file. */
  readonly suffix: string;
  /** Whether files of other kinds belong there too. */
  readonly isShared?: boolean;
  readonly script: (paths: readonly string[]) => string;
}

/** The script gets the files as its arguments, whether or not they exist. */
function withFiles(script: string): KnownFolder["script"] {
  return (paths) => withArguments(paths, script);
}

const CA_ACTION = ["update the trust store", "updates the trust store"] as const;

/** `registries` asks for this itself, since only some provisioners need it. */
export const REGISTRIES_CHECK = ["check containerd's config", "checks containerd's config"] as const;

/** In the order in which they run: a sysctl may need its module. A file gets the first that it fits. */
const KNOWN_FOLDERS: readonly KnownFolder[] = [
  {
    words: ["load kernel modules", "loads kernel modules"],
    folder: /^\/etc\/modules-load\.d$/,
    suffix: ".conf",
    script: withFiles(SETUP_MODULES),
  },
  {
    words: ["apply sysctls", "applies sysctls"],
    folder: /^\/etc\/sysctl\.d$/,
    suffix: ".conf",
    script: withFiles(SETUP_SYSCTL),
  },
  {
    words: ["create tmpfiles", "creates tmpfiles"],
    folder: /^\/etc\/tmpfiles\.d$/,
    suffix: ".conf",
    script: withFiles('for file; do [[ ! -e $file ]] || systemd-tmpfiles --create "$file" || exit; done'),
  },
  {
    words: ["reload udev's rules", "reloads udev's rules"],
    folder: /^\/etc\/udev\/rules\.d$/,
    suffix: ".rules",
    script: () => "[[ ! -S /run/udev/control ]] || { udevadm control --reload && udevadm trigger --action=change; }",
  },
  {
    words: CA_ACTION,
    folder: /^\//,
    suffix: `-${ANY_DISTRO_CA}.crt`,
    isShared: true,
    script: withFiles(SETUP_ANY_TRUST_STORE),
  },
  {
    words: CA_ACTION,
    folder: /^\/usr\/local\/share\/ca-certificates(\/|$)/,
    suffix: ".crt",
    script: () => "update-ca-certificates >/dev/null",
  },
  {
    words: CA_ACTION,
    folder: /^\/etc\/ssl\/certs$/,
    suffix: ".pem",
    isShared: true,
    script: () => "update-ca-certificates >/dev/null",
  },
  {
    words: CA_ACTION,
    folder: /^\/(etc\/pki\/ca-trust\/source|usr\/share\/pki\/ca-trust-source)\/anchors$/,
    suffix: "",
    script: () => "update-ca-trust",
  },
];

function isIn({ folder }: KnownFolder, path: string): boolean {
  return folder.test(path.slice(0, path.lastIndexOf("/")));
}

interface PlacedFile extends Pick<StreamFile, "path" | "kind"> {
  /** Whether it is one of `files`. Its action was not asked for, so a failure only warns. */
  readonly isPlain: boolean;
}

function folderOf(path: string): KnownFolder | undefined {
  return KNOWN_FOLDERS.find((known) => isIn(known, path) && path.endsWith(known.suffix));
}

export function setupScript({ subject, isQuiet, paths = [] }: Action): string {
  if (subject === REGISTRIES_CHECK[0]) return SETUP_REGISTRIES;
  return (isQuiet ? "exec &>/dev/null\n" : "") + (folderOf(paths[0] ?? "")?.script(paths) ?? "");
}

/** Such as "applies sysctls", for the action called "apply sysctls". */
export function setupDoes(name: string): string {
  return [REGISTRIES_CHECK, ...KNOWN_FOLDERS.map(({ words }) => words)].find((words) => words[0] === name)?.[1] ?? name;
}

function actionFor({ words: [subject] }: KnownFolder, files: readonly PlacedFile[], isOptional: boolean): Action[] {
  // A tool's error may quote the line that it could not read.
  const isQuiet = files.some(({ kind }) => kind === "secret-file") || undefined;
  const action = { kind: "setup", subject, isOptional, isQuiet, paths: files.map(({ path }) => path).sort() } as const;
  return files.length > 0 ? [{ ...action, script: setupScript(action) }] : [];
}

export function folderActions(files: readonly PlacedFile[]): Action[] {
  const folders = files.map(({ path }) => folderOf(path));
  return KNOWN_FOLDERS.flatMap((known) =>
    [false, true].flatMap((isPlain) => {
      const inFolder = files.filter((file, index) => folders[index] === known && file.isPlain === isPlain);
      return actionFor(known, inFolder, isPlain);
    }),
  );
}

export function findUnread(path: string, field: FieldPath): Notice[] {
  const known = KNOWN_FOLDERS.find((each) => isIn(each, path) && !each.isShared);
  if (!known || path.endsWith(known.suffix)) return [];
  return [warning("no-effect", field, `will not be read, because its name does not end in ${known.suffix}`)];
}
