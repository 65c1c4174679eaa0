// This library is ESM only, which Jest cannot require, so the build compiles it into this file as CommonJS.
export { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
