// Reads a request's JSON and query, refusing what would otherwise be changed without a word.
import { isUtf8 } from 'node:buffer';
import type { SchemaOptions, TObject } from '@sinclair/typebox';
import { JSON_MAX_DEPTH, REQUEST_MAX_BYTES, VALUE_MAX_BYTES } from '../../core/limits.js';
import { Problem, quote } from '../../core/problem.js';

const [QUOTE, BACKSLASH, MINUS, ZERO, NINE] = [0x22, 0x5c, 0x2d, 0x30, 0x39];
/** `[` and `{`, or `]` and `}`, once this bit is set. */
const [CASE_BIT, OPENS, CLOSES] = [0x20, 0x7b, 0x7d];
/** Every integer of up to this many digits is exact as a double. */
const EXACT_DIGITS = 15;
const NUMBER_TAIL = new Set(Buffer.from('0123456789.eE+-'));

function assertExact(literal: string): void {
  const value = Number(literal);
  const rounded =
    /^-?\d+$/.test(literal) && Number.isFinite(value) && BigInt(literal) !== BigInt(value) && `${value}` !== literal;
  if (!rounded && Math.abs(value) !== Number.POSITIVE_INFINITY) return;
  throw new Problem('invalid_request', `The number ${literal.slice(0, 40)} is too large to be held exactly.`, {
    hint: 'Send it as a string, so that two different values never get one digest.',
  });
}

/** One pass over the bytes, before they are parsed. */
function screen(bytes: Buffer, exactNumbers: boolean): void {
  let depth = 0;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at] as number;
    if (byte === QUOTE) {
      for (at++; at < bytes.length && bytes[at] !== QUOTE; at++) if (bytes[at] === BACKSLASH) at++;
    } else if ((byte | CASE_BIT) === CLOSES) {
      depth--;
    } else if ((byte | CASE_BIT) === OPENS) {
      if (++depth > JSON_MAX_DEPTH)
        throw new Problem('limit_exceeded', `The JSON is nested more than ${JSON_MAX_DEPTH} deep.`);
    } else if (exactNumbers && (byte === MINUS || (byte >= ZERO && byte <= NINE))) {
      const start = at;
      let exponent = false;
      while (NUMBER_TAIL.has(bytes[at + 1] as number)) exponent = (bytes[++at] as number) > NINE || exponent;
      if (exponent || at - start >= EXACT_DIGITS) assertExact(bytes.toString('latin1', start, at + 1));
    }
  }
}

/** The text of a JSON body that is safe to parse. */
export function screenBody(body: Uint8Array | undefined, exactNumbers: boolean): string {
  if (!body || body.length === 0) return '{}';
  if (body.length > REQUEST_MAX_BYTES)
    throw new Problem('too_large', `The request is over ${REQUEST_MAX_BYTES} bytes.`);
  const bytes = Buffer.from(body.buffer, body.byteOffset, body.length);
  if (!isUtf8(bytes))
    throw new Problem('invalid_request', 'The body is not UTF-8.', { hint: 'Save or send the JSON as UTF-8.' });
  screen(bytes, exactNumbers);
  const text = bytes.toString();
  return text.charCodeAt(0) === 0xfeff ? text.slice(1) : text;
}

export function parseBody(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // The parser's own message quotes the body.
    const position = /position (\d+)/.exec((error as Error).message)?.[1];
    const where = position
      ? ` at character ${position}`
      : /end of/i.test((error as Error).message)
        ? ': it is cut off'
        : '';
    throw new Problem('invalid_request', `The body is not valid JSON${where}.`, {
      hint: 'Send one whole JSON object.',
    });
  }
}

/** A query's values arrive as text. Those that the schema wants as numbers or flags are converted if they spell one. */
export function parseQuery(schema: TObject | undefined, query: Record<string, unknown>): Record<string, unknown> {
  const entries = Object.entries(query).filter(([, value]) => value !== undefined);
  return Object.fromEntries(
    entries.map(([name, value]) => {
      const { type, format }: SchemaOptions = schema?.properties[name] ?? {};
      if (typeof value !== 'string') return [name, value];
      if (value.includes('\0'))
        throw new Problem('invalid_request', `The query's ${quote(name)} holds a NUL character.`);
      if (type === 'integer' && /^-?\d+$/.test(value)) return [name, Number(value)];
      if (type === 'boolean' && (value === 'true' || value === 'false')) return [name, value === 'true'];
      // An offset's "+" that was not escaped in the URL arrives as a space.
      return [name, format === 'date-time' ? value.replace(/ (\d\d:\d\d)$/, '+$1') : value];
    }),
  );
}

export function assertSmall(field: string, value: unknown): void {
  if (value === undefined || JSON.stringify(value).length <= VALUE_MAX_BYTES) return;
  throw new Problem('limit_exceeded', `The ${quote(field)} is over ${VALUE_MAX_BYTES} bytes.`, {
    hint: 'Keep large values elsewhere, and send a reference.',
  });
}
