// Inputs past each limit, as command lines, each with the refusal that it must meet.
import { gzipSync } from "node:zlib";
import { scratch } from "./files";
import { payloadFile } from "./hotfixes";
import { specFile } from "./specs";

const MIB = 1024 * 1024;
const spec = (text: string, message: RegExp) => ({ args: ["validate", specFile(text)], message });
const payload = (entries: object[], message: RegExp) => ({
  args: ["hotfix", "apply", payloadFile(...entries), "--root", scratch()],
  message,
});
const zeros = (mebibytes: number) => Buffer.concat(Array(mebibytes).fill(gzipSync(Buffer.alloc(MIB))));
const times = (count: number, make: (index: number) => unknown) =>
  Array.from({ length: count }, (_, index) => make(index));

export const hostileInputs = {
  "a spec of 17 MiB": () => spec("#".repeat(17 * MIB), /larger than the limit of 16 MiB/),
  "a spec without end": () => ({ args: ["validate", "/dev/zero"], message: /larger than the limit/ }),
  "deep nesting": () => spec("[".repeat(8 * MIB), /nests more than 64 deep/),
  "millions of values": () => spec(`files: [${"1,".repeat(7 * MIB)}]`, /more than 150000 YAML tokens/),
  "aliases that multiply": () =>
    spec(
      `a0: &a0 [x]\n${times(30, (n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}]\n`).join("")}`,
      /expand too far/,
    ),
  "an alias of itself": () => spec("files: &a [*a]", /expand too far/),
  "2,001 files": () =>
    spec(`distro: other\nfiles:\n${times(2001, (n) => `- {path: /${n}, content: x}\n`).join("")}`, /2000 files/),
  "a large text, aliased many times": () =>
    spec(
      `distro: other\nfiles:\n- {path: /a, content: &a ${"x".repeat(8 * MIB)}}\n${times(1500, (n) => `- {path: /${n}, content: *a}\n`).join("")}`,
      /64 MiB/,
    ),
  "a gzip that inflates to 4 GiB": () =>
    payload([{ path: "/a", encoding: "gzip", content: zeros(4096) }], /inflates to more than 16 MiB/),
  "a payload of 100 files of 15 MiB": () =>
    payload(
      times(100, (n) => ({ path: `/${n}`, encoding: "gzip", content: zeros(15) })),
      /64 MiB/,
    ),
  "custom data that inflates to 4 GiB": () => ({
    args: ["inspect", specFile(zeros(4096))],
    message: /inflates to more than/,
  }),
};
