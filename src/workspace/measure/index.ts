import { quote } from '../../core/problem.js';
import { didYouMean } from '../../core/suggest.js';
import { Damaged, type Finding, type Request, type Source, Undecided } from './finding.js';

type Measure = (source: Source, request: Request) => Promise<Finding>;

// Each is loaded on first use, so that a scan pays only for the parsers that it needs.
const MEASURES = new Map<string, Measure>([
  ['size', async (source) => ({ value: source.size })],
  ['files', async () => ({ note: 'Only a folder has "files". End its path with "/".' })],
  ['rows', async (source, request) => (await import('./rows.js')).countRows(source, request)],
  ['lines', async (source) => (await import('./text.js')).countLines(source)],
  ['sections', async (source) => (await import('./markdown.js')).findSections(source)],
  ['intact', async (source) => (await import('./intact.js')).judgeIntact(source)],
  ['duration_seconds', async (source) => (await import('./media.js')).timeMedia(source)],
]);

/** Whatever the bytes are, the answer is a finding. Only an error of the disk is thrown. */
export async function measure(source: Source, request: Request): Promise<Finding> {
  const { property, command } = request;
  if (command) return (await import('./command.js')).measureByCommand(command, source.root, source.path);
  const builtIn = MEASURES.get(property);
  if (!builtIn) {
    const advice = didYouMean(property, MEASURES.keys()) || ' Give the check a command that prints the number.';
    return { note: `${quote(property)} is not built in.${advice}` };
  }
  try {
    return await builtIn(source, request);
  } catch (error) {
    if (error instanceof Damaged) return { value: property === 'intact' ? false : null, note: error.message };
    if (error instanceof Undecided) return { note: error.message };
    throw error;
  }
}
