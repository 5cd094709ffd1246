import { Readable } from 'node:stream';
import { crc32 } from 'node:zlib';
import yauzl, { type Entry, type ZipFile } from 'yauzl';
import { asDamage, Damaged, type Source } from '../finding.js';

const CHUNK_BYTES = 64 * 1024;

/** Lends the open file to the parser, which would otherwise close it. */
class Reader extends yauzl.RandomAccessReader {
  private readonly source: Source;

  constructor(source: Source) {
    super();
    this.source = source;
  }

  override _readStreamForRange(start: number, end: number): Readable {
    const { source } = this;
    function* range() {
      for (let at = start; at < end; at += CHUNK_BYTES) {
        const chunk = source.read(at, Math.min(CHUNK_BYTES, end - at));
        if (chunk.length === 0) return;
        yield chunk;
      }
    }
    return Readable.from(range(), { objectMode: false });
  }
}

/** The central directory is there, and every member that can be unpacked matches its CRC. */
export async function checkZip(source: Source): Promise<void> {
  try {
    // Nothing is extracted, so no name can do harm and none needs to be valid.
    const zip = await yauzl.fromRandomAccessReaderPromise(new Reader(source), source.size, { decodeStrings: false });
    let number = 0;
    for await (const entry of zip.eachEntry()) {
      number++;
      if (!(await memberHolds(zip, entry)))
        throw new Damaged(`Member ${number} of the zip archive fails its checksum.`);
    }
  } catch (error) {
    throw asDamage(error, 'The zip archive');
  }
}

async function memberHolds(zip: ZipFile, entry: Entry): Promise<boolean> {
  if (!entry.canDecodeFileData()) return Boolean(await zip.readLocalFileHeaderPromise(entry, { minimal: true }));
  let crc = 0;
  for await (const chunk of await zip.openReadStreamPromise(entry)) crc = crc32(chunk, crc);
  return crc === entry.crc32;
}
