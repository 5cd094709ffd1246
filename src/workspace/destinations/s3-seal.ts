// S3 gives no SHA-256 of a multipart object, so an upload records it in the object's metadata. Some tools rewrite an
// object and keep its metadata, so the record is sealed with values that the store itself derives from the bytes.
import { createHash, hash } from 'node:crypto';
import type { HeadObjectOutput } from '@aws-sdk/client-s3';

const MIB = 1024 * 1024;
/** Four parts in flight stay small in memory, and a retry repeats seconds of work. */
const PART_MIN_BYTES = 16 * MIB;
/** S3's own limit. */
const PARTS_MAX = 10_000;

export interface Part {
  number: number;
  start: number;
  size: number;
  md5: Buffer;
  sha256: Buffer;
}

/** The parts of an object depend only on its size, so a copy gets the ETag of its source. An empty object has one. */
export function layoutOf(size: number): Pick<Part, 'number' | 'start' | 'size'>[] {
  const partSize = Math.max(PART_MIN_BYTES, Math.ceil(size / PARTS_MAX / MIB) * MIB);
  return Array.from({ length: Math.max(1, Math.ceil(size / partSize)) }, (_, index) => {
    const start = index * partSize;
    return { number: index + 1, start, size: Math.min(partSize, size - start) };
  });
}

/** The digests of each part. It reads `chunks` to their end. */
export async function partsOf(chunks: AsyncIterable<Buffer>, size: number): Promise<Part[]> {
  const parts = layoutOf(size).map((part) => ({ ...part, md5: createHash('md5'), sha256: createHash('sha256') }));
  let [offset, index] = [0, 0];
  for await (const chunk of chunks) {
    for (let part = parts[index]; part; part = parts[++index]) {
      const end = part.start + part.size - offset;
      const piece = chunk.subarray(Math.max(0, part.start - offset), end);
      part.md5.update(piece);
      part.sha256.update(piece);
      if (end > chunk.length) break;
    }
    offset += chunk.length;
  }
  return parts.map((part) => ({ ...part, md5: part.md5.digest(), sha256: part.sha256.digest() }));
}

/** The metadata for an object: its SHA-256, then the ETag and the composite checksum that these parts lead to. */
export function sealOf(sha256: string, parts: Part[]): Record<string, string> {
  const overParts = (algorithm: 'md5' | 'sha256', encoding: 'hex' | 'base64') =>
    `${hash(algorithm, Buffer.concat(parts.map((part) => part[algorithm])), encoding)}-${parts.length}`;
  const seals =
    parts.length === 1
      ? parts.map(({ md5 }) => md5.toString('hex'))
      : [overParts('md5', 'hex'), overParts('sha256', 'base64')];
  return { 'relict-sha256': sha256.toLowerCase(), 'relict-seal': seals.join(' ') };
}

export const bareEtag = (etag = ''): string => etag.replaceAll('"', '');

/** The SHA-256 that the store vouches for, if any. */
export function sha256Of({ ChecksumSHA256: checksum, ChecksumType, ETag, Metadata = {} }: HeadObjectOutput) {
  // A checksum of the parts' checksums is not the file's. Stores differ in how they say that it is one.
  const composite = ChecksumType === 'COMPOSITE' || `${checksum}${ETag}`.includes('-');
  const whole = checksum && !composite ? Buffer.from(checksum, 'base64').toString('hex') : undefined;
  const withoutCount = (value = '') => value.replace(/-\d+$/, '');
  const seals = Metadata['relict-seal']?.split(' ').map(withoutCount) ?? [];
  const sealed = [bareEtag(ETag), checksum].some((value) => value && seals.includes(withoutCount(value)));
  return [whole, sealed ? Metadata['relict-sha256'] : undefined].find((digest) => /^[0-9a-f]{64}$/.test(digest ?? ''));
}
