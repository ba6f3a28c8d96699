import { expect, test } from 'vitest';
import { shardsOf } from '../../src/runtime/workers/socket-polls.ts';

const namespace = { getByName: (name, options) => ({ name, ...options }) };
const shardIn = (FLEETCONF_SHARD_LOCATION?) => shardsOf(namespace, { FLEETCONF_SHARD_LOCATION })(7);

test('a shard is asked for in its location, and under another name once that changes', () => {
  const shards = [undefined, 'weur', 'enam'].map(shardIn);
  expect(shards.map(({ locationHint }) => locationHint)).toEqual([undefined, 'weur', 'enam']);
  expect(new Set(shards.map(({ name }) => name)).size).toBe(3);
});

test('a location that Cloudflare does not know is refused', () => {
  expect(() => shardIn('eu-west-1')).toThrow('FLEETCONF_SHARD_LOCATION must be one of wnam, enam');
});
