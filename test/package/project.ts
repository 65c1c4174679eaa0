// The package as users get it. These tests install from the npm registry.
import fs from "node:fs";
import { join } from "node:path";
import { scratch, TOP } from "../support/files";
import { must } from "../support/processes";
import { SAMPLE_TEXT } from "../support/specs";

export const NAME = "pulumi-aks-bootstrap";

// npm hands its flags down to us, and a package from git is built by a script.
delete process.env.npm_config_ignore_scripts;

export async function pack(folder = TOP) {
  const destination = scratch();
  await must("npm", ["pack", "--ignore-scripts", "--pack-destination", destination], { cwd: folder });
  return join(destination, fs.readdirSync(destination)[0]);
}

export const emptyProject = () => scratch({ "package.json": '{"private": true}', "node.yaml": SAMPLE_TEXT });

export const projectFile = (main: string) =>
  `name: test\nmain: ${main}\nruntime: {name: nodejs, options: {typescript: false}}\n`;
