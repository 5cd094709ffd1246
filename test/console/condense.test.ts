import { expect, test } from 'vitest';
import { condense } from '../../src/console/run/condense.js';

const stage = (name, depends_on = [], action = 'skip') => ({ name, depends_on, action, reason: 'up_to_date' });

test('a few stages are each drawn, with every dependency, in whatever order they are listed', () => {
  const groups = condense([stage('c', ['a', 'b']), stage('b', ['a']), stage('a')]);
  const drawn = [...groups.values()].map(({ first, after }) => [
    first.name,
    [...after].map((id) => groups.get(id).first.name),
  ]);
  expect(Object.fromEntries(drawn)).toEqual({ a: [], b: ['a'], c: ['a', 'b'] });
});

test('a chain of 20,000 stages becomes a few groups, in which the one held stage stands alone', () => {
  const verdict = (index) => (index < 7000 ? 'skip' : index === 7000 ? 'hold' : 'wait');
  const chain = Array.from({ length: 20_000 }, (_, n) => stage(`s${n}`, n ? [`s${n - 1}`] : [], verdict(n)));
  const groups = [...condense(chain).values()];

  expect(groups.length).toBeLessThanOrEqual(24);
  expect(groups.reduce((all, { size }) => all + size, 0)).toBe(20_000);
  expect(groups.filter(({ first }) => first.action === 'hold')).toMatchObject([{ size: 1, first: { name: 's7000' } }]);
});
