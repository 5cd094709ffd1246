const REPLACEMENT = 0xfffd;
const LAST_CODE_POINT = 0x10ffff;
/** Well under the number of arguments that one call can take. */
const CHUNK_CODE_POINTS = 8192;

/** By the byte-order mark or, without one, by the zero bytes of the first ASCII characters. */
export function encodingOf([a, b, c, d]: Uint8Array): 'utf-8' | `utf-${16 | 32}${'le' | 'be'}` {
  const littleMark = a === 0xff && b === 0xfe;
  if ((littleMark || (a && b === 0)) && c === 0 && d === 0) return 'utf-32le';
  if (a === 0 && b === 0 && d) return 'utf-32be';
  if (littleMark || (a && b === 0 && !d)) return 'utf-16le';
  return (a === 0xfe && b === 0xff) || (a === 0 && b && !c) ? 'utf-16be' : 'utf-8';
}

/** Text as a shell on any system writes it. Bytes that spell no character become U+FFFD. */
export function decodeText(bytes: Uint8Array): string {
  const encoding = encodingOf(bytes);
  if (encoding.startsWith('utf-32')) return decodeUtf32(bytes, encoding === 'utf-32le');
  return new TextDecoder(encoding).decode(bytes);
}

/** TextDecoder has no UTF-32. */
function decodeUtf32(bytes: Uint8Array, littleEndian: boolean): string {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  const chunks: string[] = [];
  for (let at = 0; at < bytes.length; ) {
    const points: number[] = [];
    for (; at < bytes.length && points.length < CHUNK_CODE_POINTS; at += 4) {
      const point = at + 4 <= bytes.length ? view.getUint32(at, littleEndian) : REPLACEMENT;
      points.push(point > LAST_CODE_POINT ? REPLACEMENT : point);
    }
    chunks.push(String.fromCodePoint(...points));
  }
  return textOf(chunks.join(''));
}

/** Bytes or text, as text without a byte-order mark. */
export const textOf = (input: Uint8Array | string): string =>
  typeof input === 'string' ? input.replace(/^\ufeff/, '') : decodeText(input);

/** The line, counted from 1, that holds `offset`. */
export function lineAt(text: string, offset: number): number {
  const lineEnd = /\r\n?|\n/g;
  let line = 1;
  while (lineEnd.test(text) && lineEnd.lastIndex <= offset) line++;
  return line;
}
