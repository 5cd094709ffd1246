import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';
import { sha256 } from '../../core/digest.js';
import type { Finding, Request, Source } from '../measure/finding.js';
import { type Algorithm, type Digests, type Hasher, hasherFor } from './digests.js';
import { causeOf, isAbsence } from './faults.js';
import { type Stamp, sameStamp, stampOf } from './stamp.js';
import { nextTurn, turnIsOver } from './turns.js';

/** Small enough to still be in the processor's cache when it is hashed. */
const HASH_CHUNK_BYTES = 256 * 1024;
/** A parser turns a whole chunk into records at once, so this bounds its memory. */
const MEASURE_CHUNK_BYTES = 64 * 1024;
/** A pipe put in the file's place must not block the open. */
const OPEN_FLAGS = constants.O_RDONLY | constants.O_NONBLOCK;

const scratch = Buffer.allocUnsafe(HASH_CHUNK_BYTES);

/** What is still unknown about one file. It can be sent to another thread. */
export interface Job {
  root: string;
  path: string;
  file: string;
  stamp: Stamp;
  algorithms: readonly Algorithm[];
  requests: readonly Request[];
}

export interface Reading {
  digests: Digests;
  /** By `requestKey`. */
  findings: Record<string, Finding>;
}

/** `changed`: the file is no longer the one that was stamped, so nothing read from it counts. */
export type Outcome = Reading | { error: string } | 'changed';

export const requestKey = ({ property, header, skip_rows, command }: Request): string =>
  JSON.stringify([property, header, skip_rows, command]);

/** Hashes each byte once, whether a measure reads it first or nothing does. */
class HashedSource implements Source {
  readonly path: string;
  readonly file: string;
  readonly root: string;
  readonly size: number;
  private readonly fd: number;
  private readonly hashers: [Algorithm, Hasher][];
  private hashed = 0;

  constructor(job: Job, fd: number) {
    this.path = job.path;
    this.file = job.file;
    this.root = job.root;
    this.size = job.stamp.size;
    this.fd = fd;
    this.hashers = job.algorithms.map((algorithm) => [algorithm, hasherFor(algorithm)]);
  }

  read(position: number, length: number): Buffer {
    return this.fill(Buffer.allocUnsafe(Math.max(0, Math.min(length, this.size - position))), position);
  }

  async *chunks(): AsyncIterable<Buffer> {
    for (let position = 0; position < this.size; position += MEASURE_CHUNK_BYTES) {
      const chunk = this.read(position, MEASURE_CHUNK_BYTES);
      if (position === this.hashed) this.hash(chunk);
      yield chunk;
      if (turnIsOver()) await nextTurn();
    }
  }

  /** Undefined when the file ends before its size. */
  async digests(): Promise<Digests | undefined> {
    while (this.hashers.length > 0 && this.hashed < this.size) {
      const chunk = this.fill(scratch, this.hashed);
      if (chunk.length === 0) return undefined;
      this.hash(chunk);
      if (turnIsOver()) await nextTurn();
    }
    const digests: Digests = {};
    for (const [algorithm, hasher] of this.hashers) digests[algorithm] = hasher.digest('hex');
    return digests;
  }

  private fill(buffer: Buffer, position: number): Buffer {
    const wanted = Math.min(buffer.length, this.size - position);
    let filled = 0;
    while (filled < wanted) {
      const count = readSync(this.fd, buffer, filled, wanted - filled, position + filled);
      if (count === 0) break;
      filled += count;
    }
    return buffer.subarray(0, filled);
  }

  private hash(chunk: Buffer): void {
    for (const [, hasher] of this.hashers) hasher.update(chunk);
    this.hashed += chunk.length;
  }
}

/** The usual job, done without the objects that streaming needs. Most of a large scan's files are like this. */
function hashSmall(fd: number, size: number): Reading | undefined {
  if (readSync(fd, scratch, 0, size, 0) !== size) return undefined;
  return { digests: { sha256: sha256(scratch.subarray(0, size)) }, findings: {} };
}

const isSmallAndPlain = ({ stamp, algorithms, requests }: Job): boolean =>
  stamp.size <= HASH_CHUNK_BYTES && requests.length === 0 && algorithms.length === 1 && algorithms[0] === 'sha256';

async function stream(job: Job, fd: number): Promise<Reading | undefined> {
  const source = new HashedSource(job, fd);
  const findings: Reading['findings'] = {};
  for (const request of job.requests) {
    const { measure } = await import('../measure/index.js');
    findings[requestKey(request)] = await measure(source, request);
  }
  const digests = await source.digests();
  return digests && { digests, findings };
}

/** One outcome for each job, in order. */
export async function examineEach(jobs: readonly Job[]): Promise<Outcome[]> {
  const outcomes: Outcome[] = [];
  for (const job of jobs) {
    if (turnIsOver()) await nextTurn();
    let fd: number | undefined;
    try {
      fd = openSync(job.file, OPEN_FLAGS);
      const reading = (isSmallAndPlain(job) && hashSmall(fd, job.stamp.size)) || (await stream(job, fd));
      const unchanged = sameStamp(job.stamp, stampOf(fstatSync(fd, { bigint: true })));
      outcomes.push(reading && unchanged ? reading : 'changed');
    } catch (error) {
      outcomes.push(isAbsence(error) ? 'changed' : { error: causeOf(error) });
    } finally {
      if (fd !== undefined) closeSync(fd);
    }
  }
  return outcomes;
}
