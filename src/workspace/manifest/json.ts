import { type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import { type Opened, TextFault, type Tree, tooDeep } from './tree.js';

const SYNTAX: Record<string, string> = {
  CommaExpected: 'A comma is missing before this value.',
  ColonExpected: 'A colon is missing after the name of a field.',
  CloseBraceExpected: 'A closing } is missing. The file may be cut short.',
  CloseBracketExpected: 'A closing ] is missing. The file may be cut short.',
  UnexpectedEndOfString: 'A closing quote is missing.',
  InvalidEscapeCharacter: 'A backslash starts an escape in JSON. Write / or \\\\ in a path.',
  InvalidUnicode: 'A backslash starts an escape in JSON. Write / or \\\\ in a path.',
  InvalidCharacter: 'Text holds a raw tab or control character. Write it as an escape, such as \\t.',
  InvalidSymbol: 'This word or symbol is not JSON. Text needs straight double quotes, and comments start with //.',
  EndOfFileExpected: 'Text follows the end of the document.',
};

/** JSON, with the comments and trailing commas that editors allow. */
export function parseJson(text: string): Tree<Node | undefined> {
  const errors: ParseError[] = [];
  let root: Node | undefined;
  try {
    root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  } catch (error) {
    throw error instanceof RangeError ? tooDeep(0) : error;
  }
  const [first] = errors;
  if (first) throw new TextFault(first.offset, SYNTAX[printParseErrorCode(first.error)] ?? 'This is not valid JSON.');

  function open(node: Node | undefined): Opened<Node | undefined> {
    if (!node) return { scalar: null, spelling: '' };
    const { type, value, offset, length, children = [] } = node;
    if (type === 'array') {
      return { items: children.map((item, index) => ({ key: String(index), offset: item.offset, node: item })) };
    }
    if (type === 'object') {
      return {
        fields: children.map(({ offset, children: pair }) => ({ key: pair?.[0]?.value, offset, node: pair?.[1] })),
      };
    }
    return { scalar: value, spelling: type === 'string' ? value : text.slice(offset, offset + length) };
  }
  return { root, open };
}
