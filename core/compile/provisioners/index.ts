import type { Sources } from "../sources";
import { DEFAULT_PROVISIONER } from "../../spec/provisioners";
import type { Spec } from "../../spec/schema";
import { renderAks } from "./aks";
import { renderCustom } from "./custom";
import { renderFlex } from "./flex";
import type { Rendered } from "../contributor";

export function renderProvisioner(spec: Spec, sources: Sources): Rendered {
  const { contract, provisioner = DEFAULT_PROVISIONER } = spec;
  if (!contract) return { files: [], settings: {}, problems: [], warnings: [] };
  switch (provisioner.kind) {
    case "custom":
      return renderCustom(contract, provisioner, spec, sources);
    case "aks":
      return renderAks(contract, provisioner, spec);
    case "flex":
      return renderFlex(contract, provisioner, spec);
  }
}
