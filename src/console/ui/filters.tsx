// Controls that each edit one value of the link's query.
import { useEffect, useState } from 'preact/hooks';
import { PAGE_MAX_ITEMS } from '../../core/limits.js';
import { number } from '../format.js';
import { useLive } from '../live.js';
import { setQuery, usePlace } from '../place.js';
import { statesOf } from '../vocabulary.js';
import { Icon, type Tally } from './badge.js';
import { Code } from './text.js';

/** A pause in typing, so that a large plan is not searched for every letter. */
const TYPING_PAUSE_MS = 200;

export function Search({ label }: { label: string }) {
  const linked = usePlace().query.q ?? '';
  const [typed, setTyped] = useState<string>();
  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => {
      setQuery({ q: typed });
      setTyped(undefined);
    }, TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <span class="search">
      <input
        type="search"
        aria-label={label}
        aria-keyshortcuts="/"
        placeholder={label}
        value={typed ?? linked}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
      <kbd>/</kbd>
    </span>
  );
}

interface SelectProps {
  name: string;
  label: string;
  options: (readonly [value: string, label: string])[];
  /** What holds when the link says nothing. */
  fallback?: string;
}

export function Select({ name, label, options, fallback = '' }: SelectProps) {
  const value = usePlace().query[name] ?? fallback;
  const listed = options.some(([candidate]) => candidate === value);
  return (
    <select aria-label={label} value={value} onChange={(event) => setQuery({ [name]: event.currentTarget.value })}>
      {[...options, ...(listed ? [] : [[value, value]])].map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  );
}

/** One toggle for each state that occurs. */
export function Chips<State extends string>({ name, terms, counts }: Tally<State> & { name: string }) {
  const chosen = usePlace().query[name];
  const states = statesOf(terms).filter((state) => counts[state] > 0 || state === chosen);
  return (
    <>
      {states.map((state) => (
        <button
          key={state}
          type="button"
          class={`chip ${terms[state][0]}`}
          aria-pressed={state === chosen}
          onClick={() => setQuery({ [name]: state === chosen ? undefined : state })}
        >
          <Icon shape={terms[state][0]} />
          {terms[state][1]} <b>{number(counts[state])}</b>
        </button>
      ))}
    </>
  );
}

/** A filter that arrived by a link, with the way out of it. */
export function LinkedFilter({ name }: { name: string }) {
  const value = usePlace().query[name];
  if (!value) return null;
  return (
    <button
      type="button"
      class="chip narrowed"
      title="Clear this filter"
      onClick={() => setQuery({ [name]: undefined })}
    >
      Only {name} <Code text={value} /> <span aria-hidden="true">×</span>
    </button>
  );
}

export function PipelineSelect() {
  const pipelines = useLive('/v1/pipelines', { limit: PAGE_MAX_ITEMS }).data?.items ?? [];
  const options = pipelines.map(({ name }) => [name, name] as const);
  return <Select name="pipeline" label="Pipeline" options={[['', 'All pipelines'], ...options]} />;
}
