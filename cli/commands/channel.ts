import { buildHotfix } from "../../core/hotfix/build";
import { retireHotfix } from "../../core/hotfix/publish";
import { formatVersion } from "../../core/hotfix/versions";
import { EXIT } from "../../core/plan/report";
import { JSON_FLAG, print, printJson, tell } from "../command";
import type { Command, Flag } from "../command";
import { imageVersionFlag } from "../image-version";

const CHANNEL_FLAGS: Readonly<Record<string, Flag>> = {
  "image-version": { value: "V", required: true, help: "the image's version, YYYYMM.DD.PATCH" },
  out: { value: "CHANNEL", required: true, help: "the channel's folder" },
};

export const hotfixBuild: Command = {
  name: "hotfix build",
  summary: "Write what changed in git since an image's commit into a channel, and print the version.",
  operands: [],
  flags: {
    repo: { value: "DIR", required: true, help: "the git repository" },
    base: { value: "REF", required: true, help: "the commit that the image was built from" },
    head: { value: "REF", help: "the commit with the fix (default: HEAD)" },
    ...CHANNEL_FLAGS,
    map: { value: "FILE", help: "which source goes where (default: AgentBaker's layout)" },
    ignore: { value: "PATH", repeats: true, help: "a changed file or folder to leave out; may be repeated" },
    json: JSON_FLAG,
  },
  example: "aks-bootstrap hotfix build --repo . --base v0.20260814.0 --image-version 202608.14.0 --out channel",
  run(args) {
    const result = buildHotfix({
      repo: args.required("repo"),
      base: args.required("base"),
      head: args.optional("head") ?? "HEAD",
      image: imageVersionFlag(args.required("image-version")),
      out: args.required("out"),
      map: args.optional("map"),
      ignore: args.all("ignore"),
    });
    if (!result.built) tell("Nothing has changed since the last build.");
    else for (const { source, path, distros } of result.files) tell(`${source} -> ${path} (${distros.join(", ")})`);
    if (args.has("json")) printJson(result);
    else if (result.version) print(result.version);
    return EXIT.ok;
  },
};

export const hotfixRetire: Command = {
  name: "hotfix retire",
  summary: "Withdraw an image's hotfix from a channel.",
  operands: [],
  flags: { ...CHANNEL_FLAGS, json: JSON_FLAG },
  example: "aks-bootstrap hotfix retire --image-version 202608.14.0 --out channel",
  run(args) {
    const version = retireHotfix(args.required("out"), imageVersionFlag(args.required("image-version")));
    const retired = version ? formatVersion(version) : null;
    if (args.has("json")) printJson({ retired });
    else print(retired ? `retired ${retired}` : "already retired");
    return EXIT.ok;
  },
};
