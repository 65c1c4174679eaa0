// The last step of `npm run build`: puts the text decoder into the package as CommonJS, with its licence.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { buildSync } from "esbuild";

const licence = readFileSync(join(dirname(require.resolve("@exodus/bytes/encoding-lite.js")), "LICENSE"), "utf8");

buildSync({
  absWorkingDir: join(__dirname, ".."),
  entryPoints: ["core/input/encoding.ts"],
  outfile: "dist/core/input/encoding.js",
  bundle: true,
  platform: "node",
  target: "node20",
  banner: { js: `/* Contains @exodus/bytes.\n\n${licence}*/` },
});
