// What a folder must hold after any sequence of changes. It shares no code with the applier.
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { OTHER_OWNER, OUR_OWNER } from "./files";

const UNITS = "/etc/systemd/system";
const TIMER = "[Timer]\n[Install]\nWantedBy=timers.target\n";
const HOSTS_LINK = `${UNITS}/multi-user.target.wants/host.service`;

export const HOST = {
  "/etc/conf": { content: "host's", mode: "640", owner: OTHER_OWNER },
  "/etc/site/own": { content: "host's", mode: "600", owner: OUR_OWNER },
  "/lib/systemd/system/host.service": {
    content: "[Install]\nWantedBy=multi-user.target\n",
    mode: "644",
    owner: OUR_OWNER,
  },
};
export const HOST_LINKS = { [HOSTS_LINK]: "/lib/systemd/system/host.service" };

export const UNIT_STATES = {
  "host.service": fc.constantFrom(
    undefined,
    { enabled: true },
    { enabled: false },
    { masked: true },
    { masked: true, enabled: false },
  ),
  "our.timer": fc.constantFrom(undefined, { content: TIMER }, { content: TIMER, enabled: true }, { masked: true }),
};

export const isInside = (path: string, folder: string) => path.startsWith(`${folder}/`);
const parentsOf = (path: string) => (dirname(path) === "/" ? [] : [dirname(path), ...parentsOf(dirname(path))]);
export const without = (files, drop: (path: string) => boolean) =>
  Object.fromEntries(Object.entries(files).filter(([path]) => !drop(path)));
const present = (entries) => without(entries, (path) => !entries[path]);

export class Model {
  constructor(
    readonly spec = { files: {}, units: {} },
    /** What a destroy gives back. A file that someone has changed, and that then leaves the spec, is theirs. */
    private readonly host = HOST,
    /** The spec's files, each with the owner that it was given. */
    private readonly written = {},
    private readonly drift = {},
  ) {}

  get files() {
    const visible = without(this.host, (path) => Object.keys(this.written).some((ours) => isInside(ours, path)));
    const timer = this.spec.units["our.timer"]?.content && { content: TIMER, mode: "644", owner: OUR_OWNER };
    return present({ ...visible, ...this.written, ...this.drift, [`${UNITS}/our.timer`]: timer });
  }

  get links() {
    const { "host.service": host, "our.timer": ours } = this.spec.units;
    return present({
      [HOSTS_LINK]: host?.enabled !== false && HOST_LINKS[HOSTS_LINK],
      [`${UNITS}/host.service`]: host?.masked && "/dev/null",
      [`${UNITS}/our.timer`]: ours?.masked && "/dev/null",
      [`${UNITS}/timers.target.wants/our.timer`]: ours?.enabled && `${UNITS}/our.timer`,
    });
  }

  get folders() {
    const paths = Object.keys({ ...HOST, ...HOST_LINKS, ...this.written, ...this.files, ...this.links });
    return [...new Set(paths.flatMap(parentsOf))].sort();
  }

  differsFrom(other: Model, path?: string) {
    const view = ({ files, links }: Model) => (path ? files[path] : [files, links]);
    return !isDeepStrictEqual(view(this), view(other));
  }

  /** Someone else changes or deletes one of our files. */
  edit(path: string, file) {
    this.drift[path] = file && { ...file };
    if (isDeepStrictEqual(this.drift[path], this.written[path])) delete this.drift[path];
    return file;
  }

  /** Returns nothing if the spec must be refused. */
  after(spec) {
    const left = without(this.drift, (path) => path in spec.files);
    const isLost = (path) => path in left || Object.keys(present(left)).some((file) => isInside(file, path));
    const host = { ...without(this.host, isLost), ...present(left) };

    // Only a file of ours, as we left it, makes way for a folder; and no folder goes while it holds another's file.
    const isInTheWay = (path) => path in this.files && (!(path in this.written) || path in this.drift);
    const isBlocked = (path) =>
      parentsOf(path).some(isInTheWay) || Object.keys(host).some((file) => isInside(file, path));
    if (Object.keys(spec.files).some(isBlocked)) return undefined;

    const written = Object.entries(spec.files).map(([path, file]) => [
      path,
      { ...file, owner: file.owner ?? this.host[path]?.owner ?? OUR_OWNER },
    ]);
    return new Model(spec, host, Object.fromEntries(written));
  }
}
