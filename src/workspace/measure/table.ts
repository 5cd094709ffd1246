import { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { CsvError, type Options, Parser } from 'csv-parse';
import { type Chunks, joined, peek } from './content.js';
import { Damaged, type Finding, type Request, type Source, Undecided } from './finding.js';
import { isBlank, layoutOf } from './table-layout.js';
import { Text } from './text.js';

/** Holds the title rows and dozens of records of any usual table. */
const HEAD_BYTES = 64 * 1024;
/** The parser holds a record whole, and a quote that never closes would make the rest of the file one. */
const RECORD_MAX_BYTES = 16 * 1024 * 1024;
const UNQUOTED_ADVICE = 'If this table does not quote its fields as CSV does, check "lines".';
const TOTAL = /^(?:grand )?(?:totals?|sum):?$/i;

/** What a pass over the records leaves. */
class Tally {
  records = 0;
  blanks = 0;
  lastLabel = '';
  /** The fields of the last record, and of the narrowest one before it. */
  lastWidth = Number.POSITIVE_INFINITY;
  leastWidth = Number.POSITIVE_INFINITY;
  /** The first record whose quoted line breaks could as well divide it into whole rows. */
  divisible: number | undefined;

  constructor(private readonly separator: string) {}

  add(record: string[]): void {
    if (isBlank(record)) {
      if (record.length > 1) this.blanks++;
      return;
    }
    this.records++;
    this.leastWidth = Math.min(this.leastWidth, this.lastWidth);
    this.lastWidth = record.length;
    this.lastLabel = record[0] ?? '';
    if (this.divisible === undefined && this.divides(record)) this.divisible = this.records;
  }

  private divides(record: string[]): boolean {
    if (record.length === 1 || !record.some((field) => field.includes('\n'))) return false;
    const lines = record.join(this.separator).split('\n');
    return lines.every((line) => line.split(this.separator).length === record.length);
  }

  get endsShort(): boolean {
    return this.records > 1 && this.lastWidth < this.leastWidth;
  }
}

/** The records of a CSV or TSV file, without its header, title rows and blank rows. */
export async function countRecords(source: Source, request: Request): Promise<Finding> {
  const text = new Text(source);
  const { head, rest } = await peek(text, HEAD_BYTES);
  const { options, all, doubt, remark } = layoutOf(head.subarray(0, HEAD_BYTES), source.path, request);
  const tally = new Tally(options.delimiter);
  if (all && head.length < HEAD_BYTES) {
    for (const record of all) tally.add(record);
  } else {
    await parseInto(tally, joined(head, rest), options).catch((error) => {
      throw error instanceof CsvError ? explain(error, options, head, text) : error;
    });
  }

  const { endsInNewline } = text;
  const shortfall = `has ${tally.lastWidth} of ${tally.leastWidth} fields`;
  if (tally.endsShort && !endsInNewline) throw new Damaged(`It is cut inside its last record, which ${shortfall}.`);
  if (doubt) return { note: doubt, endsInNewline };
  const stray =
    tally.divisible && `In record ${tally.divisible}, counting any header, a stray quote may join several rows.`;
  if (stray && options.delimiter === '\t') return { note: `${stray} ${UNQUOTED_ADVICE}`, endsInNewline };

  const notes = [
    remark,
    stray,
    TOTAL.test(tally.lastLabel) && 'Its last row looks like a total, and is counted.',
    tally.endsShort && `Its last row ${shortfall}, and is counted though it may be a footer.`,
    tally.blanks > 0 && `Rows of nothing but separators are not counted, and it has ${tally.blanks}.`,
  ];
  const value = Math.max(0, tally.records - (request.header === false ? 0 : 1));
  return { value, endsInNewline, note: notes.filter(Boolean).join(' ') || undefined };
}

function parseInto(tally: Tally, text: Chunks, options: Options): Promise<void> {
  const counter = new Writable({
    objectMode: true,
    write(record, _encoding, done) {
      tally.add(record);
      done();
    },
  });
  return pipeline(text, new Parser({ ...options, max_record_size: RECORD_MAX_BYTES }), counter);
}

function explain(error: CsvError, { delimiter }: Options, head: Buffer, text: Text): Error {
  const record = `record ${Number(error.records) + 1}, counting any header`;
  if (error.code === 'CSV_MAX_RECORD_SIZE') {
    const limit = `${RECORD_MAX_BYTES / 2 ** 20} MiB`;
    return new Undecided(`It has more than ${limit} in ${record}. Look there for a quote that is never closed.`);
  }
  if (error.code !== 'CSV_QUOTE_NOT_CLOSED') return new Undecided(`It cannot be parsed at ${record} (${error.code}).`);
  // Many TSV files use no quoting, and Spark and MySQL escape a quote with a backslash.
  if (text.endsInNewline && (delimiter === '\t' || head.includes('\\"'))) {
    return new Undecided(`A quote never closes in ${record}, so it may be cut there. ${UNQUOTED_ADVICE}`);
  }
  return new Damaged(`It is cut inside a quoted field of ${record}.`);
}
