import { isUtf8 } from 'node:buffer';
import type { Chunks } from './content.js';
import { type Finding, type Source, Undecided } from './finding.js';
import { Text } from './text.js';

/** No heading is this long, and what any other line is shows at its ends. */
const LINE_MAX_BYTES = 1024;
/** Every heading is sent and stored with each snapshot. */
const SECTIONS_MAX = 10_000;

const BLANK = /^[ \t]*$/;
const ATX_HEADING = /^ {0,3}(#{1,6})(?:[ \t](.*))?$/;
const UNDERLINE = /^ {0,3}(?:(=+)|-+)[ \t]*$/;
const RULE = /^ {0,3}([-*_])[ \t]*(?:\1[ \t]*){2,}$/;
/** Its indent, with any list marker, then its mark. */
const FENCE = /^( *(?:(?:[-*+]|\d{1,9}[.)]) +)?)(`{3,}(?!.*`)|~{3,})/;
const INDENTED = /^(?: {4}| {0,3}\t)/;
const COMMENT = /^ {0,3}<!--/;
const RAW_HTML = /^ {0,3}<(pre|script|style|textarea)(?:[ \t>]|$)/i;
/** A list item, quote, table row or tag: a line of dashes below one does not make it a heading. */
const OTHER_BLOCK = /^ {0,3}(?:(?:[-*+]|\d{1,9}[.)])(?:[ \t]|$)|[>|]|<\/?(?:div|p|table|details)\b)/;
const FRONT_MATTER_FIELD = /^[\w"'][^:]*:(?:\s|$)/;

interface Heading {
  level: number;
  title: string;
  listed: boolean;
}

/** A block whose lines are not Markdown. */
interface Verbatim {
  ends: RegExp;
  isContent: boolean;
}

/** Follows CommonMark's top-level blocks, line by line, keeping only the headings. */
class Outline {
  private readonly titles: string[] = [];
  /** The headings that the current line is under. */
  private above: Heading[] = [];
  /** Text that an underline would turn into a heading. */
  private paragraph: string | undefined;
  private inOtherBlock = false;
  private verbatim: Verbatim | undefined;
  private verbatimHasContent = false;
  private lines = 0;
  private opensWithDashes = false;

  add(line: string): void {
    if (++this.lines === 1) this.opensWithDashes = line.trimEnd() === '---';
    if (this.lines === 2 && this.opensWithDashes && FRONT_MATTER_FIELD.test(line)) {
      this.verbatim = { ends: /^(?:---|\.\.\.)[ \t]*$/, isContent: false };
    }
    if (this.verbatim) this.addVerbatim(line, this.verbatim);
    else if (this.paragraph !== undefined && UNDERLINE.test(line)) this.underline(line, this.paragraph);
    else if (!this.beginsBlock(line)) this.addText(line);
  }

  end(): Pick<Finding, 'value' | 'note'> {
    this.endParagraph();
    if (!this.verbatim?.isContent) return { value: this.titles };
    if (this.above.at(-1)?.listed) this.titles.pop();
    return { value: this.titles, note: 'It ends inside a code block, so its last section counts as unfinished.' };
  }

  private addVerbatim(line: string, { ends, isContent }: Verbatim): void {
    if (!ends.test(line)) {
      this.verbatimHasContent ||= isContent && !BLANK.test(line);
      return;
    }
    if (this.verbatimHasContent) this.fill();
    this.verbatim = undefined;
    this.verbatimHasContent = false;
  }

  private underline(line: string, title: string): void {
    this.paragraph = undefined;
    this.open(line.includes('=') ? 1 : 2, title);
  }

  /** Handles a line that ends any paragraph before it. */
  private beginsBlock(line: string): boolean {
    const heading = ATX_HEADING.exec(line);
    const verbatim = heading ? undefined : verbatimAt(line);
    if (!heading && !verbatim && !BLANK.test(line) && !RULE.test(line)) return false;
    this.endParagraph();
    this.inOtherBlock = false;
    if (heading) this.open(heading[1]?.length ?? 1, (heading[2] ?? '').replace(/(?:^|[ \t])#+[ \t]*$/, ''));
    if (!verbatim) return true;
    if (FENCE.test(line) || !verbatim.ends.test(line)) this.verbatim = verbatim;
    else if (verbatim.isContent || !line.trimEnd().endsWith('-->')) this.fill();
    return true;
  }

  private addText(line: string): void {
    this.inOtherBlock ||= OTHER_BLOCK.test(line);
    if (this.inOtherBlock || (this.paragraph === undefined && INDENTED.test(line))) {
      this.paragraph = undefined;
      this.fill();
    } else {
      this.paragraph = `${this.paragraph ?? ''} ${line.replace(/^[ \t]+|[ \t]+$/g, '')}`.slice(0, LINE_MAX_BYTES);
    }
  }

  private endParagraph(): void {
    if (this.paragraph !== undefined) this.fill();
    this.paragraph = undefined;
  }

  private open(level: number, title: string): void {
    this.above = [...this.above.filter((heading) => heading.level < level), { level, title, listed: false }];
  }

  /** Content counts for its own section and for each one around it. */
  private fill(): void {
    for (const heading of this.above) {
      if (heading.listed) continue;
      const title = decode(heading.title).trim();
      if (title === '') continue;
      heading.listed = true;
      this.titles.push(title);
    }
    if (this.titles.length > SECTIONS_MAX) throw new Undecided(`It has more than ${SECTIONS_MAX} sections.`);
  }
}

function verbatimAt(line: string): Verbatim | undefined {
  const [, indent = '', mark] = FENCE.exec(line) ?? [];
  if (mark) {
    return { ends: new RegExp(`^ {0,${indent.length + 3}}${mark[0]}{${mark.length},}[ \\t]*$`), isContent: true };
  }
  if (COMMENT.test(line)) return { ends: /-->/, isContent: false };
  const tag = RAW_HTML.exec(line)?.[1];
  return tag ? { ends: new RegExp(`</${tag}>`, 'i'), isContent: true } : undefined;
}

function decode(latin1: string): string {
  const bytes = Buffer.from(latin1, 'latin1');
  return new TextDecoder(isUtf8(bytes) ? 'utf-8' : 'windows-1252').decode(bytes);
}

/** A long line keeps its start and its end, where a comment or tag closes. */
const shortened = (line: string): string =>
  line.length > 2 * LINE_MAX_BYTES ? line.slice(0, LINE_MAX_BYTES) + line.slice(-LINE_MAX_BYTES) : line;

async function eachLine(text: Chunks, take: (line: string) => void): Promise<void> {
  let open = '';
  for await (const chunk of text) {
    // A CR at the end of a chunk waits for the LF that may follow it.
    const lines = (open + chunk.toString('latin1')).split(/\r\n|\n|\r(?!$)/);
    open = shortened(lines.pop() ?? '');
    for (const line of lines) take(shortened(line));
  }
  if (open !== '') take(open.replace(/\r$/, ''));
}

/** The headings that have content, as written. */
export async function findSections(source: Source): Promise<Finding> {
  const text = new Text(source);
  const outline = new Outline();
  await eachLine(text, (line) => outline.add(line));
  return { ...outline.end(), endsInNewline: text.endsInNewline };
}
