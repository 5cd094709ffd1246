import { printJson } from '../output.js';
import { lines } from './words.js';

/** Prints a verb's result: `value` under `--json`, and otherwise its text. */
export function report({ json }: { json?: boolean }, value: unknown, text: () => string): void {
  if (json) printJson(value);
  else process.stdout.write(text());
}

/** The same, where the text is a few lines. */
export const reportLines = (options: { json?: boolean }, value: unknown, ...said: Parameters<typeof lines>): void =>
  report(options, value, () => `${lines(...said)}\n`);
