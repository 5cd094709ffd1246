// An event's changes are read only by maintenance, and a large batch of them is mostly repeated field names.
import { createRequire } from 'node:module';

/** Below this, setting up the compressor costs a request more than the saved bytes are worth. */
const PACK_FROM_BYTES = 2048;
/** No text of changes starts with this byte. */
const PACKED = 0;

// Loading zlib takes milliseconds that a short command rarely needs to spend.
const require = createRequire(import.meta.url);
const zlib = (): typeof import('node:zlib') => require('node:zlib');

export function pack(changes: string): Buffer {
  const plain = Buffer.from(changes);
  if (plain.length < PACK_FROM_BYTES) return plain;
  const { brotliCompressSync, constants } = zlib();
  const packed = brotliCompressSync(plain, { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } });
  return Buffer.concat([Buffer.of(PACKED), packed]);
}

export function unpack(stored: Buffer): string {
  return (stored[0] === PACKED ? zlib().brotliDecompressSync(stored.subarray(1)) : stored).toString();
}
