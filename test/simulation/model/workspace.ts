// The files and destinations as they really are. Each file knows what it was made from, which no listing shows.
import { hash } from 'node:crypto';
import { folderWith, isFolder, memberFiles, membersFor } from './folders.js';
import { ROWS, subjectOf } from './pipeline.js';

const WHOLE_BYTES = 1000;

/** Files that are cut in different places measure differently, so they must not share a digest. */
const fileWith = (content, whole, { cutLate }) => ({
  whole,
  sha256: hash('sha256', `${content} ${whole || (cutLate ? 'late' : 'early')}`),
  size: whole ? WHOLE_BYTES : WHOLE_BYTES / 2,
});

export class Workspace {
  files = new Map();
  /** Every whole output that was ever written, for a fault to bring back. */
  former = [];
  #sites = new Map();
  #generations = 0;

  /** A listing shows a folder as one entry, or `byMembers`. */
  constructor(clock, byMembers) {
    Object.assign(this, { clock, byMembers });
  }

  put(path, file) {
    const written = { ...file, path, generation: `g${++this.#generations}`, writtenAt: this.clock.now };
    if (file.members) written.byMembers = this.byMembers;
    this.files.set(path, written);
    return written;
  }

  /** Files of one completeness have one size, so that size never tells them apart. */
  write(path, content, truth = {}) {
    const { whole = true } = truth;
    const bytes = isFolder(path)
      ? folderWith(membersFor(`${path} ${content}`, whole))
      : fileWith(`${path} ${content}`, whole, truth);
    // Bytes that were there before show nothing of having been made again, nor of who made them this time.
    const twins = this.former.filter((old) => old.sha256 === bytes.sha256);
    const again = twins.length > 0 && {
      watchedUnder: undefined,
      stray: truth.stray || twins.some(({ stray }) => stray),
    };
    const file = this.put(path, { ...truth, ...again, ...bytes });
    if (whole && file.subject) this.former.push(file);
    return file;
  }

  produce(stage, path, inputs, truth) {
    const subject = subjectOf(stage, inputs);
    return this.write(path, stage.deterministic ? subject : `${subject} ${this.#generations}`, { ...truth, subject });
  }

  site(location) {
    if (!this.#sites.has(location)) this.#sites.set(location, new Map());
    return this.#sites.get(location);
  }

  store(location, key, { sha256, size }) {
    const object = { key, sha256, size, generation: `g${++this.#generations}` };
    this.site(location).set(key, object);
    return object;
  }
}

export function measure({ whole, cutLate, members }) {
  if (members) return { files: members.length };
  return {
    rows: whole ? ROWS : ROWS / 2,
    intact: whole,
    sections: whole || cutLate ? ['Summary', 'Findings'] : ['Summary'],
  };
}

/** A file as a listing shows it. A quick listing reads no bytes. */
function entryOf(file, quick) {
  const { path, size, sha256, generation } = file;
  if (file.unreadable) return { path, error: 'EIO' };
  const stat = { path, size, generation, modified_at: new Date(file.writtenAt).toISOString() };
  return quick ? stat : { ...stat, sha256, measured: measure(file) };
}

export const entriesOf = (file, quick = false) =>
  (file.byMembers ? memberFiles(file) : [file]).map((each) => entryOf(each, quick));

export const stageEntries = ({ inputs, outputs }, files) =>
  [...inputs, ...outputs.map(({ path }) => path)].flatMap((path) =>
    files.has(path) ? entriesOf(files.get(path)) : [],
  );

export const isRight = (stage, file, files) => file?.whole && file.subject === subjectOf(stage, files);
