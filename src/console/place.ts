// Where the operator is. All of it is in the URL's fragment, so that every view can be shared as a link.
import { cell, useCell } from './cell.js';

type Query = Record<string, string | undefined>;
interface Place {
  path: string[];
  query: Query;
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    // A link that was cut inside an escape then reads as a name that is not found.
    return segment;
  }
}

function current(): Place {
  const [path = '', ...query] = location.hash.slice(1).split('?');
  return {
    path: path.split('/').filter(Boolean).map(decode),
    query: Object.fromEntries([...new URLSearchParams(query.join('?'))].filter(([, value]) => value)),
  };
}

const place = cell(current());
addEventListener('hashchange', () => place.set(current()));

export const usePlace = (): Place => useCell(place);

export function link(path: string[], query: Query = {}): string {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value) search.set(name, value);
  return `#/${path.map(encodeURIComponent).join('/')}${search.size ? `?${search}` : ''}`;
}

export type RunTab = 'stages' | 'artifacts' | 'effects' | 'extractions' | 'recovery' | 'timeline' | 'snapshots';

export const runLink = (run: string, tab?: RunTab, query?: Query): string =>
  link(tab ? ['runs', run, tab] : ['runs', run], query);

/** Changes filters in place, without an entry in the browser's history for each keystroke. */
export function setQuery(changes: Query): void {
  const { path, query } = place.get();
  history.replaceState(null, '', link(path, { ...query, ...changes }));
  place.set(current());
}

/** A value from a link, if it is one of those allowed. */
export const oneOf = <Value extends string>(allowed: readonly Value[], value: string | undefined): Value | undefined =>
  allowed.find((candidate) => candidate === value);
