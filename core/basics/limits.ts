export const MIB: number = 1024 * 1024;

/** A spec, a payload, or one decoded file. */
export const MAX_FILE_BYTES: number = 16 * MIB;
/** Past this size, a preview shows a file's digest, and a `source` file does not pass through the engine. */
export const LARGE_FILE_BYTES: number = MIB / 4;
export const MAX_PLAN_BYTES: number = 64 * MIB;
export const MAX_PLAN_FILES: number = 2000;
/** A full plan once it is escaped. */
export const MAX_STREAM_BYTES: number = 200 * MIB;

export const MAX_YAML_DEPTH: number = 64;
/** Tokens in the text, and values once aliases are expanded. A full plan needs about 80,000. */
export const MAX_YAML_ITEMS: number = 150_000;

/** Azure's limit, in base64 characters. */
export const MAX_CUSTOM_DATA_CHARACTERS: number = 87_380;
/** The most that gzip can compress into `MAX_CUSTOM_DATA_CHARACTERS`. */
export const MAX_BOOT_SCRIPT_BYTES: number = 65 * MIB;
