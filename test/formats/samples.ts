import { sha } from '../support/workspace.js';

export const SEED = 20_240_229;
export const A = sha('a');
export const B = sha('b');

const utf32 = (text) => {
  const points = [...text];
  const bytes = Buffer.alloc(points.length * 4);
  for (const [n, char] of points.entries()) bytes.writeUInt32LE(char.codePointAt(0), n * 4);
  return bytes;
};

export const ENCODINGS = {
  'UTF-8': (text) => Buffer.from(text),
  'UTF-16LE': (text) => Buffer.from(text, 'utf16le'),
  'UTF-16BE': (text) => Buffer.from(text, 'utf16le').swap16(),
  'UTF-32LE': utf32,
  'UTF-32BE': (text) => utf32(text).swap32(),
};

export const s3Page = (more = {}) => ({
  Contents: [
    { Key: 'site/', Size: 0, ETag: `"${sha('', 'md5')}"` },
    { Key: 'site/a.txt', Size: 1, ETag: `"${sha('a', 'md5')}"`, StorageClass: 'STANDARD' },
    { Key: 'site/big/b.bin', Size: 9_000_000, ETag: `"${sha('b', 'md5')}-2"`, ChecksumType: 'COMPOSITE' },
    { Key: 'site-old/a.txt', Size: 1, ETag: `"${sha('a', 'md5')}"` },
  ],
  RequestCharged: null,
  ...more,
});

export const dropboxPage = (more = {}) => ({
  entries: [
    { '.tag': 'folder', name: 'Site', path_display: '/Site' },
    { '.tag': 'folder', name: 'Clips', path_display: '/Site/Clips' },
    { '.tag': 'file', name: 'A.mp4', path_display: '/site/clips/A.mp4', size: 1, rev: '015f', content_hash: A },
    { '.tag': 'deleted', name: 'gone.mp4', path_display: '/Site/gone.mp4' },
    { '.tag': 'file', name: 'b.txt', path_display: '/Other/b.txt', size: 1, rev: '0160', content_hash: B },
  ],
  cursor: 'AAE',
  has_more: false,
  ...more,
});

export const rcloneList = [
  { Path: 'out', Name: 'out', Size: -1, IsDir: true },
  {
    Path: 'out/a.txt',
    Name: 'a.txt',
    Size: 1,
    IsDir: false,
    Hashes: { MD5: sha('a', 'md5'), DropboxHash: B, sha1: '' },
  },
];

export const statement = (subjects) => ({
  _type: 'https://in-toto.io/Statement/v1',
  subject: Object.entries(subjects).map(([name, sha256]) => ({ name, digest: { sha256 } })),
  predicateType: 'https://slsa.dev/provenance/v1',
  predicate: {},
});

export const envelope = (payload) => ({
  payloadType: 'application/vnd.in-toto+json',
  payload: Buffer.from(JSON.stringify(payload)).toString('base64'),
  signatures: [],
});

/** A release in which each artifact's content is its own path. */
export const releaseOf = (paths) => ({
  pipeline: 'nightly',
  run: 'r1',
  manifest_digest: A,
  snapshot: 's1',
  committed_at: '2030-01-31T09:00:00Z',
  stages: [{ name: 'export', definition: B, inputs: { 'orders.db': A } }],
  artifacts: paths.map((path) => ({ path, stage: 'export', sha256: sha(path), size: 1, deliveries: [] })),
  effects: [{ key: 'announce:1', stage: 'announce', kind: 'message' }],
});
