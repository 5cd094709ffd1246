import { Damaged, need, type Source, Undecided } from '../finding.js';

/** A day of video in half-second fragments has a third of this. */
const BOXES_MAX = 1_000_000;
const [RUNS_TO_END, HAS_LONG_SIZE] = [0, 1];
const BOX_TYPE = /^[ -~\xa9]{4}$/;

interface Box {
  type: string;
  bodyAt: number;
  end: number;
  unsized: boolean;
}

/** Its boxes fill the file exactly, and both the index and the media are among them. */
export function checkMp4(source: Source): void {
  const top = new Map<string, Box>();
  let last: Box | undefined;
  for (last of boxesIn(source, 0, source.size)) top.set(last.type, last);
  const movie = top.get('moov');
  // HEIF and AVIF images have `meta` where a film has `moov`.
  if (!movie && !top.has('meta')) throw new Damaged('It is cut: it lacks the index (moov) of an MP4 file.');
  if (!top.has('mdat')) throw new Damaged('It is cut: it lacks the media (mdat) of an MP4 file.');
  if (last?.unsized) throw new Undecided('Its last MP4 box does not state a length. Check "duration_seconds".');
  if (last?.type === 'moof') throw new Damaged('It is cut: its last MP4 fragment has no media.');
  const fragmented = movie && [...boxesIn(source, movie.bodyAt, movie.end)].some(({ type }) => type === 'mvex');
  if (fragmented && !top.has('mfra')) {
    throw new Undecided('It is a fragmented MP4 with no closing index (mfra). Check "duration_seconds".');
  }
}

/** ffprobe passes over a last packet that lacks some bytes, but the boxes show it. */
export function isCutMp4(source: Source): boolean {
  try {
    checkMp4(source);
    return false;
  } catch (error) {
    if (error instanceof Damaged || error instanceof Undecided) return error instanceof Damaged;
    throw error;
  }
}

function* boxesIn(source: Source, start: number, end: number): Iterable<Box> {
  const what = 'the rest of an MP4 box';
  for (let at = start, count = 0; at < end; count++) {
    if (count === BOXES_MAX) throw new Undecided(`It has more than ${BOXES_MAX} MP4 boxes.`);
    // QuickTime may end a list of children with four zero bytes.
    if (start > 0 && end - at === 4) return;
    const header = need(source, at, 8, what);
    const [stated, type] = [header.readUInt32BE(0), header.toString('latin1', 4)];
    const bodyAt = at + (stated === HAS_LONG_SIZE ? 16 : 8);
    const size = stated === HAS_LONG_SIZE ? Number(need(source, at + 8, 8, what).readBigUInt64BE(0)) : stated;
    const box = { type, bodyAt, end: stated === RUNS_TO_END ? end : at + size, unsized: stated === RUNS_TO_END };
    if (!BOX_TYPE.test(type) || box.end < bodyAt) {
      // Some phones append data of their own after the last box.
      throw new Undecided(`What it holds from byte ${at} on is no MP4 box. Check "duration_seconds".`);
    }
    if (box.end > end) throw new Damaged(`It is cut: the MP4 box "${type}" lacks ${box.end - end} of its bytes.`);
    yield box;
    at = box.end;
  }
}
