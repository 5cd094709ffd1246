import { closeSync, constants, existsSync, openSync, readSync, realpathSync } from 'node:fs';
import { type Finding, need, type Source } from '../finding.js';

const HEADER_BYTES = 100;
/** Where the header keeps each field. */
const [PAGE_SIZE_AT, CHANGES_AT, PAGES_AT, PAGES_VALID_FOR_AT] = [16, 24, 28, 92];
/** The header has two bytes for the page size, and writes this one as 1. */
const LARGEST_PAGE_BYTES = 65_536;

/** It has every page that its header counts, and no transaction waits in a file beside it. */
export function judgeSqlite(source: Source): Finding {
  const header = need(source, 0, HEADER_BYTES, 'a whole SQLite header');
  const pending = ['-journal', '-wal'].find((suffix) => isInUse(realpathSync(source.file) + suffix));
  if (pending) {
    const note = `A ${pending} file beside it holds changes, so its own bytes are not the whole database. Open and close it with SQLite.`;
    return { note, volatile: true };
  }
  return { ...judgeSize(header, source.size), volatile: true };
}

function judgeSize(header: Buffer, size: number): Finding {
  const stated = header.readUInt16BE(PAGE_SIZE_AT);
  const pageBytes = stated === 1 ? LARGEST_PAGE_BYTES : stated;
  const pages = header.readUInt32BE(PAGES_AT);
  if (size % pageBytes !== 0) return { value: false, note: 'It is cut inside a SQLite page.' };
  if (pages === 0 || header.readUInt32BE(CHANGES_AT) !== header.readUInt32BE(PAGES_VALID_FOR_AT)) {
    return { note: 'Its header has no page count, as when SQLite before 3.7 wrote it last.' };
  }
  if (size >= pages * pageBytes) return { value: true };
  return { value: false, note: `It is cut: it has ${size / pageBytes} of its ${pages} SQLite pages.` };
}

/** A journal that is done with is deleted, emptied, or has its first bytes zeroed. */
function isInUse(journal: string): boolean {
  if (!existsSync(journal)) return false;
  const fd = openSync(journal, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const first = Buffer.alloc(1);
    readSync(fd, first);
    return first[0] !== 0;
  } finally {
    closeSync(fd);
  }
}
