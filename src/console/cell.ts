import { useLayoutEffect, useState } from 'preact/hooks';

/** A value that lives outside the component tree, and that components can follow. */
interface Cell<T> {
  get(): T;
  set(value: T): void;
  watch(listener: () => void): () => void;
}

export function cell<T>(value: T): Cell<T> {
  const listeners = new Set<() => void>();
  return {
    get: () => value,
    set(next) {
      value = next;
      for (const listener of [...listeners]) listener();
    },
    watch(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}

export function useCell<T>(source: Cell<T>): T {
  const [, setSeen] = useState(source.get);
  useLayoutEffect(() => source.watch(() => setSeen(source.get)), [source]);
  return source.get();
}

export function mediaCell(query: string): Cell<boolean> {
  const media = matchMedia(query);
  const matches = cell(media.matches);
  media.addEventListener('change', () => matches.set(media.matches));
  return matches;
}
