/** What stands in a diff, a log or an error in place of a secret. */
export const MASK: string = "[secret]";

export const TOKEN: RegExp = /^[a-z0-9]{6}\.[a-z0-9]{16}$/;
