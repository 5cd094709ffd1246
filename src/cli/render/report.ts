import { printJson } from '../output.js';

/** Prints a verb's result: `value` under `--json`, and otherwise its text. */
export function report({ json }: { json?: boolean }, value: unknown, text: () => string): void {
  if (json) printJson(value);
  else process.stdout.write(text());
}
