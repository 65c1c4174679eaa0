// The same custom data for a CDK Terrain stack: `npx tsx main.ts SPEC`. With the azurerm bindings, give
// `customData` to your LinuxVirtualMachineScaleSet; a plain resource keeps this example free of them.
import { App, Fn, TerraformResource, TerraformStack } from "cdktn";
import { loadSpec, renderCustomData } from "pulumi-aks-bootstrap/core";

const customData = renderCustomData(loadSpec(process.argv[2] ?? "node.yaml"));

const app = new App();
const stack = new TerraformStack(app, "pool");
const scaleSet = new TerraformResource(stack, "gpu", {
  terraformResourceType: "azurerm_linux_virtual_machine_scale_set",
});
scaleSet.addOverride("custom_data", Fn.sensitive(customData));
app.synth();
