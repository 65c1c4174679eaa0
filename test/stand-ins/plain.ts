import { mapTree } from "../../core/basics/tree";

const SECRET_SIGNATURE = "4dabf18193072939515e22adb298388d";

/** Properties as a cloud would see them, without Pulumi's secret wrappers. */
export function plain(properties) {
  const unwrap = (value) => (value?.[SECRET_SIGNATURE] ? unwrap(value.value) : value);
  return mapTree(properties, unwrap);
}
