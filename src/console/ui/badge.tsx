import { sum } from '../format.js';
import { statesOf, type Term, type Terms } from '../vocabulary.js';

const RING = 'M14.25 8a6.25 6.25 0 1 1-12.5 0 6.25 6.25 0 0 1 12.5 0Z';
const SHAPES = {
  good: `${RING}M5.3 8.2l1.9 1.9 3.5-3.9`,
  work: `${RING}M5.2 8h5.4M8.4 5.7 10.7 8l-2.3 2.3`,
  idle: `${RING}M5.5 8h5`,
  ask: 'M8 1.9 14.6 13.5H1.4ZM8 6.5v3M8 11.5v.01',
  bad: 'M5.4 1.75h5.2l3.65 3.65v5.2l-3.65 3.65H5.4L1.75 10.6V5.4ZM6 6l4 4M10 6l-4 4',
  open: RING,
  chevron: 'M6 3.5 10.5 8 6 12.5',
  theme: `${RING}M8 1.75v12.5M8 5h5M8 8h6M8 11h5`,
  brand: 'M2.5 13h11M2.5 8h7M2.5 3h3',
};

export function Icon({ shape, x, y }: { shape: keyof typeof SHAPES; x?: number; y?: number }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" width="16" height="16" x={x} y={y} aria-hidden="true">
      <path d={SHAPES[shape]} />
    </svg>
  );
}

/** `quiet` drops the fill, for where many stand together. */
export function Badge({ term: [tone, label], quiet }: { term: Term; quiet?: boolean }) {
  return (
    <span class={`badge ${tone}${quiet ? ' quiet' : ''}`}>
      <Icon shape={tone} />
      {label}
    </span>
  );
}

export interface Tally<State extends string> {
  terms: Terms<State>;
  counts: Record<State, number>;
}

/** One held artifact in 100,000 must still be visible. */
const LEAST_PART_PERCENT = 2;

/** The parts of a whole as one bar. It only decorates figures that are also written out. */
export function Meter<State extends string>({ terms, counts }: Tally<State>) {
  const shown = statesOf(terms).filter((state) => counts[state] > 0);
  const sharedPercent = 100 - LEAST_PART_PERCENT * shown.length;
  let start = 0;
  return (
    <svg class="meter" aria-hidden="true">
      {shown.map((state) => {
        const width = LEAST_PART_PERCENT + (counts[state] / sum(counts)) * sharedPercent;
        start += width;
        return <rect key={state} class={terms[state][0]} x={`${start - width}%`} width={`${width}%`} height="100%" />;
      })}
    </svg>
  );
}
