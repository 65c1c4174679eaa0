import { DEFAULT_PROVISIONER } from "../../spec/provisioners";
import type { Contributor } from "../contributor";
import { contributeAks } from "./aks";
import { contributeCustom } from "./custom";
import { contributeFlex } from "./flex";

export const provisioner: Contributor = {
  reads: ["provisioner", "contract", "distro", "nspawn"],
  contribute(spec, sources) {
    const { contract, provisioner: given = DEFAULT_PROVISIONER } = spec;
    if (!contract) return {};
    switch (given.kind) {
      case "custom":
        return contributeCustom(contract, given, spec, sources);
      case "aks":
        return contributeAks(contract, given, spec);
      case "flex":
        return contributeFlex(contract, given, spec);
    }
  },
};
