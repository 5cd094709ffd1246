import type { Options } from 'csv-parse';
import { parse } from 'csv-parse/sync';
import type { Request } from './finding.js';
import { extensionOf, withoutGz } from './format.js';

const SEPARATORS = [',', ';', '\t', '|'];
const SEPARATOR_BY_EXTENSION: Record<string, string> = { tsv: '\t', tab: '\t', psv: '|' };
/** Enough for the table to outvote its title rows. */
const SAMPLE_RECORDS = 50;
/** Excel's hint. It does not show as a row, so `skip_rows` does not count it. */
const SEP_LINE = /^"?sep=([^\r\n])"?[,;\t|]*(?:\r\n?|\n)/i;

const NUMERIC = /^\s*[-+]?[\d.,]*\d\s*$/;
const NO_VALUE = /^(?:n\/?a|nan|null|none|\\N|-)?$/i;

const LENIENT: Options = {
  encoding: 'latin1',
  record_delimiter: ['\r\n', '\n', '\r'],
  relax_quotes: true,
  relax_column_count: true,
  skip_empty_lines: true,
};

interface Layout {
  options: Options & { delimiter: string };
  /** Every record of the head, if it has so few that they need not be parsed again. */
  all?: string[][];
  /** Why the first row may be a title and not the table's own, if it may. */
  doubt?: string;
  /** A weaker sign that the header is not where it is taken to be. The count stands. */
  remark?: string;
}

const isFilled = (cell: string): boolean => cell.trim() !== '';

/** A spreadsheet saves an empty row as bare separators. A lone `""` is how a single column says "no value". */
export const isBlank = (record: string[]): boolean =>
  !record.some(isFilled) && !(record.length === 1 && record[0] === '');

/** How to parse a table, judged from its first bytes. */
export function layoutOf(head: Buffer, path: string, request: Request): Layout {
  const declared = SEP_LINE.exec(head.toString('latin1', 0, 1024))?.[1];
  const usual = SEPARATOR_BY_EXTENSION[extensionOf(withoutGz(path))] ?? ',';
  const others = SEPARATORS.filter((separator) => separator !== usual && head.includes(separator));
  const from_line = 1 + (declared ? 1 : 0) + (request.skip_rows ?? 0);
  const best = (declared ? [declared] : [usual, ...others])
    .map((delimiter) => sample(head, { ...LENIENT, delimiter, from_line }))
    .reduce((leader, rival) => (rival.score > leader.score ? rival : leader));
  const { options, all } = best;
  if (request.skip_rows !== undefined) return { options, all };
  return { options, all, doubt: titleDoubt(best, request), remark: headerRemark(best, request) };
}

interface Sample extends Layout {
  records: string[][];
  /** The commonest number of fields. */
  width: number;
  score: number;
}

/** The right separator splits the most rows into the same number of fields. */
function sample(head: Buffer, options: Layout['options']): Sample {
  let flawed = false;
  const on_skip = () => {
    flawed = true;
    return undefined;
  };
  const parsed: string[][] = parse(head, { to: SAMPLE_RECORDS, skip_records_with_error: true, on_skip, ...options });
  const all = flawed || parsed.length === SAMPLE_RECORDS ? undefined : parsed;
  const records = parsed.filter((record) => !isBlank(record));
  const votes = new Map<number, number>();
  for (const { length } of records) votes.set(length, (votes.get(length) ?? 0) + 1);
  const [width = 1, agreeing = 0] = [...votes].sort(([a, forA], [b, forB]) => forB - forA || b - a)[0] ?? [];
  // Below one vote: between equals, first the one that fits the header wins, then the one that makes more fields.
  const tieBreak = (Number(records[0]?.length === width) + 1 - 1 / width) / 2;
  return { options, all, records, width, score: width > 1 ? agreeing + tieBreak : 0 };
}

function titleDoubt({ records, width }: Sample, { header = true }: Request): string | undefined {
  // A spreadsheet pads a title to the table's width, so only its empty cells give it away.
  const isTitle = (record: string[]) =>
    record.length < width || (header && width > 1 && record.findLastIndex(isFilled) < Math.max(1, width / 2 - 1));
  const [first] = records;
  if (!first || records.length < 2 || !isTitle(first)) return undefined;
  return (
    `Its first row fills ${first.filter(isFilled).length} of the table's ${width} columns, so it may be a title, ` +
    "and there is no count until the check's skip_rows (--skip-rows) is set: to the number of lines above the " +
    'header, or to 0 if that row is the header. If there is no header, also set header: false (--no-header).'
  );
}

/** Compares the first two rows with the columns that hold only numbers below them. */
function headerRemark({ records }: Sample, { header }: Request): string | undefined {
  const [first = [], second = [], ...body] = records;
  if (body.length < 2) return undefined;
  const numbered = [...first.keys()].filter((column) => body.every((record) => NUMERIC.test(record[column] ?? '')));
  const numbersIn = (record: string[]) => numbered.filter((column) => NUMERIC.test(record[column] ?? '')).length;
  if (numbered.length === 0 || header === false) return undefined;
  if (header === undefined && numbersIn(first) === numbered.length) {
    return 'Its first row looks like data but is taken as the header. If there is none, set header: false (--no-header).';
  }
  if (numbersIn(second) === 0 && numbered.some((column) => !NO_VALUE.test(second[column]?.trim() ?? ''))) {
    return 'Its second row looks like units or a header but is counted. To leave it out, set skip_rows: 1 (--skip-rows).';
  }
  return undefined;
}
