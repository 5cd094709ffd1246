import type { Chunks } from '../content.js';
import { Damaged, Undecided } from '../finding.js';
import { Cursor } from './cursor.js';

const BLOCK_BYTES = 512;
const ZERO_BLOCK = Buffer.alloc(BLOCK_BYTES);
/** An extended header holds names and times. A larger one is skipped unread. */
const PAX_MAX_BYTES = 1024 * 1024;
/** Where a header keeps each field. */
const [SIZE_AT, CHECKSUM_AT, TYPE_AT, SPARSE_GOES_ON_AT] = [124, 148, 156, 482];
/** Links, devices, folders and pipes have no data, whatever their size says. */
const TYPES_WITHOUT_DATA = '123456';

/** Every member is there, followed by the two zero blocks that end an archive. */
export async function checkTar(chunks: Chunks): Promise<void> {
  const cursor = new Cursor(chunks, 'the two empty blocks that end a tar archive');
  let paxSize: number | undefined;
  for (let header = await cursor.take(BLOCK_BYTES); !header.equals(ZERO_BLOCK); ) {
    const type = header.toString('latin1', TYPE_AT, TYPE_AT + 1);
    const size = TYPES_WITHOUT_DATA.includes(type) ? 0 : (paxSize ?? numberIn(header.subarray(SIZE_AT, SIZE_AT + 12)));
    if (!checksumHolds(header) || !Number.isSafeInteger(size) || size < 0) {
      throw new Damaged(`The tar header at byte ${cursor.position - BLOCK_BYTES} is damaged.`);
    }
    if (type === 'S' && header[SPARSE_GOES_ON_AT]) throw new Undecided('It holds a sparse member in the old GNU form.');
    const padded = Math.ceil(size / BLOCK_BYTES) * BLOCK_BYTES;
    paxSize = undefined;
    if (type === 'x' && size <= PAX_MAX_BYTES) paxSize = sizeInPax(await cursor.take(padded));
    else await cursor.pass(padded);
    header = await cursor.take(BLOCK_BYTES);
  }
  if (!(await cursor.take(BLOCK_BYTES)).equals(ZERO_BLOCK)) {
    throw new Damaged(`The tar archive has a lone empty block at byte ${cursor.position - 2 * BLOCK_BYTES}.`);
  }
  if (cursor.position === 2 * BLOCK_BYTES) {
    throw new Undecided(
      'It starts with zero bytes, as both an empty tar archive and a file that was never written do.',
    );
  }
  await cursor.passRest();
  if (cursor.position % BLOCK_BYTES !== 0) throw new Damaged('It is cut inside the last block of the tar archive.');
}

/** Octal text or, with the top bit set, base 256. */
function numberIn(field: Buffer): number {
  if (field[0] === 0x80) return field.subarray(1).reduce((value, byte) => value * 256 + byte, 0);
  return Number.parseInt(field.toString('latin1').replaceAll('\0', ' ').trim() || '0', 8);
}

function checksumHolds(header: Buffer): boolean {
  const blanked = Buffer.from(header).fill(' ', CHECKSUM_AT, TYPE_AT);
  return numberIn(header.subarray(CHECKSUM_AT, TYPE_AT)) === blanked.reduce((sum, byte) => sum + byte, 0);
}

/** A member of 8 GiB or more has its size here, and not in its own header. */
function sizeInPax(records: Buffer): number | undefined {
  const digits = /(?:^|\n)\d+ size=(\d+)\n/.exec(records.toString('latin1'))?.[1];
  return digits === undefined ? undefined : Number(digits);
}
