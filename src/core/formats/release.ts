import type { ObjectEntry, Release } from '../../contract/evidence.js';
import { isFolder, pathFault, pathKey } from '../paths.js';
import { Problem, quote } from '../problem.js';
import { checksumLine } from './checksum-list.js';
import { isDigest } from './hashes.js';
import { STATEMENT_TYPE, statementIn, subjectsOf } from './in-toto.js';
import { isCount, isObject, type JsonObject, opensAsJson, readJson } from './json.js';
import { parseListing } from './listing.js';
import { textOf } from './text.js';

export const PREDICATE_TYPE = 'urn:relict:release:v1';

/**
 * A list that `sha256sum -c` checks from the workspace's root. A folder's digest is not that of any file, so it goes
 * in a comment, which the checker skips.
 */
export function toChecksumList(release: Release): string {
  const line = ({ path, sha256 }: Release['artifacts'][number]) =>
    `${isFolder(path) ? '# folder, not checked: ' : ''}${checksumLine(sha256, path)}`;
  return release.artifacts.map(line).join('');
}

/** An unsigned in-toto Statement v1. A folder's digest has its own name, so that no verifier takes it for a file's. */
export function toInToto(release: Release): object {
  const subject = release.artifacts.map(({ path, sha256 }) => ({
    name: path,
    digest: isFolder(path) ? { relictFolder: sha256 } : { sha256 },
  }));
  return { _type: STATEMENT_TYPE, subject, predicateType: PREDICATE_TYPE, predicate: release };
}

/** Reads back any exported form. A checksum list, or another tool's statement, gives only paths and digests. */
export function parseRelease(input: Uint8Array | string): Release | { entries: ObjectEntry[] } {
  const text = textOf(input);
  if (!opensAsJson(text)) return { entries: parseListing(text).entries };
  const document = readJson(text);
  if (!document.ok) throw notARelease(document.reason);
  const statement = statementIn(document.value);
  if (statement) return fromStatement(statement);
  // The reply to a commit carries it in a field.
  return checked(isObject(document.value) && 'release' in document.value ? document.value.release : document.value);
}

const notARelease = (detail: string): Problem =>
  new Problem('invalid_request', `this is not a release receipt: ${detail}`, {
    hint: 'Export the release again, as JSON, an in-toto statement or a checksum list.',
  });

function fromStatement(statement: JsonObject): Release | { entries: ObjectEntry[] } {
  const subjects = subjectsOf(statement).filter(({ name }) => !isFolder(name));
  if (statement.predicateType !== PREDICATE_TYPE) {
    const bad = subjects.find(({ name, sha256 }) => !sha256 || pathFault(name));
    if (bad) throw notARelease(`the subject ${quote(bad.name)} ${pathFault(bad.name) ?? 'has no SHA-256'}`);
    if (subjects.length === 0) throw notARelease('the statement has no subjects');
    return { entries: subjects.map(({ name, sha256 }) => ({ key: name, sha256 })) };
  }
  // Verifiers read the subjects and Relict reads the predicate, so the two must say the same.
  const release = checked(statement.predicate);
  const attested = new Map(subjects.map(({ name, sha256 }) => [pathKey(name), sha256]));
  const other = release.artifacts.find(
    ({ path, sha256 }) => !isFolder(path) && attested.get(pathKey(path)) !== sha256.toLowerCase(),
  );
  if (other) throw notARelease(`its subjects and its predicate disagree about ${quote(other.path)}`);
  return release;
}

type Shape = ((value: unknown) => boolean) | [Shape] | { [field: string]: Shape };

const isText = (value: unknown) => typeof value === 'string' && value !== '';
const isPath = (value: unknown) => typeof value === 'string' && !pathFault(value);
const isSha256 = (value: unknown) => isDigest('sha256', value);

const RELEASE: Shape = {
  pipeline: isText,
  run: isText,
  manifest_digest: isSha256,
  snapshot: isText,
  committed_at: isText,
  stages: [
    { name: isText, definition: isSha256, inputs: (value) => isObject(value) && Object.values(value).every(isSha256) },
  ],
  artifacts: [
    {
      path: isPath,
      stage: isText,
      sha256: isSha256,
      size: (value) => value === undefined || isCount(value),
      measured: (value) => value === undefined || isObject(value),
      deliveries: [{ destination: isText, location: isText, key: isPath }],
    },
  ],
  effects: [{ key: isText, stage: isText, kind: isText }],
};

function checked(value: unknown): Release {
  check(value, RELEASE, '');
  return value as Release;
}

function check(value: unknown, shape: Shape, pointer: string): void {
  if (Array.isArray(shape) && Array.isArray(value)) {
    for (const [index, item] of value.entries()) check(item, shape[0], `${pointer}/${index}`);
  } else if (isObject(shape) && isObject(value)) {
    for (const [field, inner] of Object.entries(shape)) check(value[field], inner, `${pointer}/${field}`);
  } else if (typeof shape !== 'function' || !shape(value)) {
    throw notARelease(`${pointer || 'the document'} is ${value === undefined ? 'missing' : 'malformed'}`);
  }
}
