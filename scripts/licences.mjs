import { readdirSync, readFileSync, writeFileSync } from 'node:fs';

/** Writes the licences of the packages that esbuild put into some bundles, so that they travel with the copies. */
export function writeLicences(path, ...metafiles) {
  const inputs = metafiles.flatMap(({ inputs }) => Object.keys(inputs));
  const folders = inputs.flatMap((input) => input.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []);
  const licences = [...new Set(folders)].map((folder) => {
    const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    const { name, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
    return `${name}\n\n${file ? readFileSync(`${folder}/${file}`, 'utf8') : license}`;
  });
  writeFileSync(path, licences.join('\n\n'));
}
