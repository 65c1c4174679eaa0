import fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { atEnd } from "./cleanup";

export const TOP = join(__dirname, "../..");
export const FIXTURES = join(TOP, "test/fixtures");
export const STATE = "/var/lib/aks-bootstrap";

/** Content by path; `[content, mode]` where the mode is not 0644. */
export type Tree = Record<string, string | Buffer | [string | Buffer, number]>;

export function write(root: string, tree: Tree) {
  for (const [path, entry] of Object.entries(tree)) {
    const [content, mode] = Array.isArray(entry) ? entry : [entry, 0o644];
    fs.mkdirSync(dirname(join(root, path)), { recursive: true });
    fs.writeFileSync(join(root, path), content);
    fs.chmodSync(join(root, path), mode);
  }
  return root;
}

export function scratch(tree: Tree = {}, parent = tmpdir()) {
  const folder = fs.mkdtempSync(join(parent, "aks-test-"));
  atEnd(() => fs.rmSync(folder, { recursive: true, force: true }));
  return write(folder, tree);
}

export const read = (...path: string[]) => fs.readFileSync(join(...path), "utf8");
export const exists = (...path: string[]) => fs.existsSync(join(...path));
export const modeOf = (...path: string[]) => fs.statSync(join(...path)).mode & 0o7777;

/** Every file as "mode content", but for the applier's own state. */
export function snapshot(root: string, skip = /^\/var\/lib\/aks-bootstrap\//): Record<string, string> {
  const paths = fs.readdirSync(root, { recursive: true, encoding: "utf8" }).map((path) => `/${path}`);
  const files = paths.filter((path) => !skip.test(path) && fs.lstatSync(root + path).isFile()).sort();
  return Object.fromEntries(
    files.map((path) => [path, `${modeOf(root, path).toString(8)} ${fs.readFileSync(root + path, "latin1")}`]),
  );
}

export const NOTHING_SKIPPED = /^$/;

/** Every folder, but for those of the applier's own state. */
export function foldersOf(root: string) {
  const paths = fs.readdirSync(root, { recursive: true, encoding: "utf8" }).map((path) => `/${path}`);
  return paths.filter((path) => !/^\/var(\/|$)/.test(path) && fs.lstatSync(root + path).isDirectory()).sort();
}

/** Where a test that needs no real disk keeps its roots, since syncing one would take most of its time. */
export const MEMORY = fs.existsSync("/dev/shm") ? "/dev/shm" : tmpdir();

/** Another account's ids where we may give files away, and else our own. */
export const OTHER_OWNER = process.getuid!() === 0 ? "7:9" : `${process.getuid!()}:${process.getgid!()}`;
export const OUR_OWNER = `${process.getuid!()}:${process.getgid!()}`;

export function ownerOf(...path: string[]) {
  const { uid, gid } = fs.lstatSync(join(...path));
  return `${uid}:${gid}`;
}

/** Every link with its text, but for those in the applier's own state. */
export function linksOf(root: string): Record<string, string> {
  const entries = fs
    .readdirSync(root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isSymbolicLink());
  const paths = entries.map((entry) => join(entry.path, entry.name).slice(root.length));
  return Object.fromEntries(
    paths.filter((path) => !/^\/var\/|-stage/.test(path)).map((path) => [path, fs.readlinkSync(root + path)]),
  );
}

export function link(root: string, links: Record<string, string>) {
  for (const [path, text] of Object.entries(links)) {
    fs.mkdirSync(dirname(root + path), { recursive: true });
    fs.symlinkSync(text, root + path);
  }
  return root;
}
