import { type Problem, refusal } from '../../core/problem.js';

/** A refusal of one place in the manifest. The loader puts the file and line in front of it. */
export const faultAt = (pointer: string, detail: string): Problem => refusal('invalid_manifest', [{ pointer, detail }]);

export const pointerTo = (parent: string, key: string | number): string =>
  `${parent}/${typeof key === 'number' ? key : key.replaceAll('~', '~0').replaceAll('/', '~1')}`;

export const keysOf = (pointer: string): string[] =>
  pointer
    .split('/')
    .slice(1)
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
