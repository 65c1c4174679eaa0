// This library is ESM only, which Jest cannot require, so the build compiles it into this file as CommonJS.
// It reads UTF-8, or UTF-16 with a byte-order mark. Other bytes become U+FFFD, which YamlDocument refuses.
export { legacyHookDecode as decodeText } from "@exodus/bytes/encoding-lite.js";
