// `npm run build`: the applier, the compiled package, and its JSON Schema.
import { execFileSync } from "node:child_process";
import { chmodSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { buildApplier } from "./build-applier";
import { writeJsonSchema } from "./build-schema";

const TOP = join(__dirname, "..");

buildApplier();
rmSync(join(TOP, "dist"), { recursive: true, force: true });
execFileSync(process.execPath, [require.resolve("typescript/bin/tsc"), "-p", "tsconfig.build.json"], {
  cwd: TOP,
  stdio: "inherit",
});
chmodSync(join(TOP, "dist/cli/main.js"), 0o755);
writeJsonSchema(TOP);

// The examples, and the provider text in stored state, find the package by its name.
const link = join(TOP, "node_modules/pulumi-aks-bootstrap");
rmSync(link, { force: true });
symlinkSync("..", link, "dir");
