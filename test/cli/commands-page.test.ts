import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { folderOf } from './support.js';

it('docs/commands.md has every verb, and every option that their help lists', async () => {
  const page = readFileSync('docs/commands.md', 'utf8');
  const { exits } = folderOf({});
  const help = async (...verb) => (await exits(0, ...verb, '--help')).out;
  const verbs = [...(await help()).matchAll(/^ {2}(?!help)([a-z][a-z-]+) /gm)].map(([, verb]) => verb);
  expect(verbs).toContain('plan');
  const missing = [];
  for (const verb of verbs) {
    const options = [...(await help(verb)).matchAll(/^ {2}(?:-\w, )?(--(?!help)[\w-]+)/gm)].map(([, option]) => option);
    missing.push(...[verb, ...options].filter((word) => !new RegExp(`\`${word}[ \`]`).test(page)));
  }
  expect(missing).toEqual([]);
});
