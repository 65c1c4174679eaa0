// Folders whose files take effect only once a program reads them, each with the script that runs that program.
import { SETUP_ANY_TRUST_STORE, SETUP_MODULES, SETUP_SYSCTL } from "../../applier/text";
import { shellQuote } from "../basics/formats";
import { problemIf } from "../basics/problems";
import type { FieldPath, Problem } from "../basics/problems";
import type { Action, StreamFile } from "../plan/plan";

export const CA_FOLDERS = {
  debian: "/usr/local/share/ca-certificates",
  redHat: "/etc/pki/ca-trust/source/anchors",
  flatcar: "/etc/ssl/certs",
} as const;

/** Where the distro is not known, a CA goes into two folders under this name, and the result is checked. */
export const ANY_DISTRO_CA: string = "aks-bootstrap-any";

interface KnownFolder {
  readonly name: string;
  readonly folder: RegExp;
  /** The program skips any other file. */
  readonly suffix: string;
  /** Whether files of other kinds belong there too. */
  readonly isShared?: boolean;
  readonly script: (paths: readonly string[]) => string;
}

/** The script gets the files as its arguments, whether or not they exist. */
function withFiles(script: string): KnownFolder["script"] {
  return (paths) => `set -- ${paths.map(shellQuote).join(" ")}\n${script}`;
}

const CA_ACTION = "update the trust store";

/** In the order in which they run: a sysctl may need its module. A file gets the first that it fits. */
const KNOWN_FOLDERS: readonly KnownFolder[] = [
  {
    name: "load kernel modules",
    folder: /^\/etc\/modules-load\.d$/,
    suffix: ".conf",
    script: withFiles(SETUP_MODULES),
  },
  { name: "apply sysctls", folder: /^\/etc\/sysctl\.d$/, suffix: ".conf", script: withFiles(SETUP_SYSCTL) },
  {
    name: "create tmpfiles",
    folder: /^\/etc\/tmpfiles\.d$/,
    suffix: ".conf",
    script: withFiles('for file; do [[ ! -e $file ]] || systemd-tmpfiles --create "$file" || exit; done'),
  },
  {
    name: "reload udev's rules",
    folder: /^\/etc\/udev\/rules\.d$/,
    suffix: ".rules",
    script: () => "[[ ! -S /run/udev/control ]] || { udevadm control --reload && udevadm trigger --action=change; }",
  },
  {
    name: CA_ACTION,
    folder: /^\//,
    suffix: `-${ANY_DISTRO_CA}.crt`,
    isShared: true,
    script: withFiles(SETUP_ANY_TRUST_STORE),
  },
  {
    name: CA_ACTION,
    folder: /^\/usr\/local\/share\/ca-certificates(\/|$)/,
    suffix: ".crt",
    script: () => "update-ca-certificates >/dev/null",
  },
  {
    name: CA_ACTION,
    folder: /^\/etc\/ssl\/certs$/,
    suffix: ".pem",
    isShared: true,
    script: () => "update-ca-certificates >/dev/null",
  },
  {
    name: CA_ACTION,
    folder: /^\/(etc\/pki\/ca-trust\/source|usr\/share\/pki\/ca-trust-source)\/anchors$/,
    suffix: "",
    script: () => "update-ca-trust",
  },
];

function isIn({ folder }: KnownFolder, path: string): boolean {
  return folder.test(path.slice(0, path.lastIndexOf("/")));
}

export interface PlacedFile extends Pick<StreamFile, "path" | "kind"> {
  /** Whether it is one of `files`. Programs written for release 0.1 never asked for its action, so a failure only warns. */
  readonly isPlain: boolean;
}

function actionFor(known: KnownFolder, files: readonly PlacedFile[], isOptional: boolean): Action[] {
  const paths = files.map(({ path }) => path).sort();
  // A tool's error may quote the line that it could not read.
  const silence = files.some(({ kind }) => kind === "secret-file") ? "exec &>/dev/null\n" : "";
  return paths.length > 0
    ? [{ kind: "setup", subject: known.name, script: silence + known.script(paths), isOptional, paths }]
    : [];
}

export function folderActions(files: readonly PlacedFile[]): Action[] {
  const folders = files.map(({ path }) =>
    KNOWN_FOLDERS.find((known) => isIn(known, path) && path.endsWith(known.suffix)),
  );
  return KNOWN_FOLDERS.flatMap((known) =>
    [false, true].flatMap((isPlain) =>
      actionFor(
        known,
        files.filter((file, index) => folders[index] === known && file.isPlain === isPlain),
        isPlain,
      ),
    ),
  );
}

export function findUnread(path: string, field: FieldPath): Problem[] {
  const known = KNOWN_FOLDERS.find((each) => isIn(each, path) && !each.isShared);
  return problemIf(
    known && !path.endsWith(known.suffix),
    field,
    `will not be read, because its name does not end in ${known?.suffix ?? ""}`,
  );
}
