// Resolves arguments value by value. `pulumi.output` would make all of them secret, or unknown, if one is.
import * as pulumi from "@pulumi/pulumi";
import type { FieldPath } from "../core/basics/problems";
import type { Layer } from "../core/spec/layers";
import { UNKNOWN } from "../core/basics/marks";
import { isList, isRecord } from "../core/basics/tree";

/** `T`, where any part may be an Output or a promise. */
export type DeepInput<T> = T extends undefined
  ? T
  : T extends Uint8Array
    ? T | pulumi.Output<pulumi.Unwrap<T>>
    : T extends readonly (infer Item)[]
      ? pulumi.Input<readonly Field<Item>[]>
      : T extends object
        ? pulumi.Input<{ [Key in keyof T]: Field<T[Key]> }>
        : T;

/** A field of type `T`, or an Output of it. */
export type Field<T> = DeepInput<T> | pulumi.Output<T> | Promise<T>;

/** Arguments, in which any value may be an Output. */
export type Fields<T> = { readonly [Key in keyof T]: Field<T[Key]> };

/** A resource's inputs, each of which may be an Output. */
export type InputsOf<T> = { [Key in keyof T]: pulumi.Input<T[Key]> };

/** The plain values, with `UNKNOWN` for each that is not known yet. */
export interface Resolved extends Layer {
  /** Known once every value is, and dependent on all that they depend on. Never secret. */
  readonly known: pulumi.Output<true>;
}

/** `pulumi.output` and `pulumi.secret` copy a Buffer into a plain object, with a key for each byte. */
function asBytes(record: Record<string, unknown>): Buffer | undefined {
  const values = Object.values(record);
  const isByte = (value: unknown, index: number): value is number =>
    typeof value === "number" && value === (value & 0xff) && index in record;
  return values.every(isByte) ? Buffer.from(values) : undefined;
}

export async function resolveInputs(inputs: unknown): Promise<Resolved> {
  const secretPaths: FieldPath[] = [];
  const outputs: pulumi.Output<true>[] = [];

  async function walk(input: unknown, path: FieldPath): Promise<unknown> {
    if (input instanceof Promise) return walk(await input, path);
    if (pulumi.Output.isInstance<unknown>(input)) {
      outputs.push(input.apply((): true => true));
      if (await pulumi.isSecret(input)) secretPaths.push(path);
      // The SDK has no public way to ask this, and `apply` never runs on an unknown value.
      if ((await Reflect.get(input, "isKnown")) === false) return UNKNOWN;
      return walk(await new Promise((resolve) => input.apply(resolve)), path);
    }
    if (isList(input)) return Promise.all(input.map((item, index) => walk(item, [...path, index])));
    if (!isRecord(input)) return input;
    const bytes = path.at(-1) === "content" && asBytes(input);
    if (bytes) return bytes;
    const entries = Object.entries(input).map(async ([key, item]) => [key, await walk(item, [...path, key])]);
    return Object.fromEntries(await Promise.all(entries));
  }

  const value = await walk(inputs, []);
  return { value, secretPaths, known: pulumi.unsecret(pulumi.all(outputs).apply((): true => true)) };
}

/** `make` of the plain values, once they are known. The result is never secret by itself. */
export function whenKnown<T>(resolved: Promise<Resolved>, make: (resolved: Resolved) => T): pulumi.Output<T> {
  return pulumi.output(resolved.then(({ known }) => known)).apply(() => resolved.then(make));
}

/** A layer whose problems say which resource set the value. */
export function setBy(resource: string, layer: Resolved): Resolved {
  return { locate: (problem) => ({ ...problem, file: resource }), ...layer };
}
