import { describe } from 'vitest';
import { useHub } from '../world.ts';
import { access } from './access.ts';
import { badInput } from './bad-input.ts';
import { clusters } from './clusters.ts';
import { delivery } from './delivery.ts';
import { fleet } from './fleet.ts';

/** The one suite that every runtime passes. */
export function apiSuite(start, runtime = { holdsPolls: true }) {
  const world = useHub(start);
  for (const [name, part] of Object.entries({ clusters, delivery, access, badInput, fleet })) {
    describe(name, () => part(world, runtime));
  }
}
