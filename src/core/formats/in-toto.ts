import { readSha256 } from './hashes.js';
import { isObject, type JsonObject, readJson } from './json.js';

export const STATEMENT_TYPE = 'https://in-toto.io/Statement/v1';

/** The in-toto statement that `document` is, or holds in a DSSE envelope or Sigstore bundle. No signature is checked. */
export function statementIn(document: unknown): JsonObject | undefined {
  if (!isObject(document)) return undefined;
  const { payloadType, payload } = isObject(document.dsseEnvelope) ? document.dsseEnvelope : document;
  const enveloped = typeof payloadType === 'string' && typeof payload === 'string';
  const opened = enveloped ? readJson(Buffer.from(payload, 'base64').toString()) : { ok: true, value: document };
  const statement = 'value' in opened ? opened.value : undefined;
  const typed = isObject(statement) && typeof statement._type === 'string';
  return typed && (statement._type as string).startsWith('https://in-toto.io/Statement/') ? statement : undefined;
}

export interface Subject {
  name: string;
  sha256?: string;
}

export function subjectsOf(statement: JsonObject): Subject[] {
  const subjects = Array.isArray(statement.subject) ? statement.subject.filter(isObject) : [];
  return subjects.map(({ name, digest }) => ({
    // `_` is the specification's name for a subject that needs none.
    name: typeof name === 'string' ? name : '_',
    sha256: isObject(digest) ? readSha256(digest.sha256) : undefined,
  }));
}
