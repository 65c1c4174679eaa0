import { decodeBase64 } from "../core/bytes";
import { unpack } from "../core/custom-data/decode";
import type { Unpacked } from "../core/custom-data/decode";
import { decodeText, refuseFile } from "../core/input/read";
import { messageOf } from "../core/problems";

/** Opens custom data as `render` prints it or as a node keeps it. Returns nothing for anything else. */
export function openBlob(bytes: Buffer, file: string): Unpacked | undefined {
  const open = (data: Buffer | undefined): Unpacked | undefined => {
    try {
      return data && unpack(data);
    } catch (error) {
      return refuseFile(file, messageOf(error));
    }
  };
  return open(bytes) ?? open(decodeBase64(decodeText(bytes, file)));
}
