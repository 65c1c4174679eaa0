// `pulumi-aks-bootstrap/core`: everything that works without Pulumi.
export { contractFromKubeconfig } from "./cluster/kubeconfig";
export type { KubeconfigContract, KubeconfigOptions } from "./cluster/kubeconfig";
export { bootstrapManifests } from "./cluster/manifests";
export type { BootstrapManifestsOptions, KubernetesObject } from "./cluster/manifests";
export { decodeCustomData } from "./custom-data/decode";
export type { DecodedFile } from "./custom-data/decode";
export { renderCustomData } from "./custom-data/render";
export type { Distro } from "./basics/distros";
export type { Notice } from "./basics/notices";
export { SpecError } from "./basics/problems";
export type { FieldPath, Problem } from "./basics/problems";
export { loadSpec } from "./compile/load";
export type { LoadedSpec as Spec } from "./compile/load";
export type { SpecInput, SpecLayer } from "./spec/schema";
