// The little of Node.js that these tests use.

declare module "node:test" {
  export function test(name: string, body: () => void | Promise<void>): void;
}

declare module "node:assert/strict" {
  export function equal<T>(actual: T, expected: T): void;
  export function deepEqual<T>(actual: T, expected: T): void;
  export function rejects(promise: Promise<unknown>, message: RegExp): Promise<void>;
}

declare module "node:zlib" {
  export function deflateSync(bytes: Uint8Array): Uint8Array<ArrayBuffer>;
}
