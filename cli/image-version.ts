import { parseVersion } from "../core/hotfix/versions";
import type { Version } from "../core/hotfix/versions";
import { refuse } from "../core/basics/problems";

export function imageVersionFlag(text: string): Version {
  return (
    parseVersion(text) ?? refuse("--image-version must be YYYYMM.DD.PATCH with its leading zeros, such as 202608.04.0")
  );
}
