// The MachineConfigs by which an edit gives the hosts their new MTU. They must reach the nodes between the start of the
// migration and its end, so the steps before that keep them as they were.
import type { KubeObject, Observed } from '../cluster/document.ts';
import { identityOf, objectsIn, withObjects } from '../cluster/object-list.ts';
import type { Procedure } from '../delivery/state.ts';
import { fieldsOf, ownValue, sameJson } from '../json/value.ts';
import { hasReportedPools, indexed, nodeEntriesIn, poolsIn } from '../kinds/objects/cluster-objects.ts';
import { declarationOf } from '../kinds/objects/known/index.ts';
import { machineConfig, setsMtu } from '../kinds/objects/known/machine-config.ts';
import { reaches } from '../nodes/config.ts';

type HostConfigs = Procedure['hostConfigs'];

const machineConfigsIn = (document: unknown): ReadonlyMap<string, KubeObject> =>
  indexed(objectsIn(document).filter((object) => declarationOf(object) === machineConfig));

/** Those that the edit changes, and that set the new MTU or did set another. */
export function hostConfigsOf(before: unknown, end: unknown, mtu: number): HostConfigs {
  const [had, wanted] = [machineConfigsIn(before), machineConfigsIn(end)];
  const entries = [...new Map([...had, ...wanted]).keys()].flatMap((identity) => {
    const [was, is] = [had.get(identity), wanted.get(identity)];
    const carries = is !== undefined && setsMtu(is, mtu);
    return !sameJson(was, is) && (carries || (was && setsMtu(was))) ? [[identity, carries]] : [];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** Whether every pool that has nodes gets a MachineConfig with this MTU, so that no person has to see to any host. */
export function coversAllPools(end: unknown, mtu: number, live: Observed | undefined): boolean {
  const entries = nodeEntriesIn(indexed([...machineConfigsIn(end).values()].filter((each) => setsMtu(each, mtu))), {});
  const pools = poolsIn(indexed([...(live?.nodeInputs ?? []), ...objectsIn(end)]), [], hasReportedPools(live));
  return pools.every(
    (pool) => ownValue(live?.pools, pool.name) === 0 || entries.some((entry) => reaches(entry, pool, pools)),
  );
}

export function stillCarries({ hostConfigs = {}, hosts }: Procedure, end: unknown): boolean {
  const wanted = machineConfigsIn(end);
  return Object.entries(hostConfigs).every(([identity, carries]) => {
    const object = wanted.get(identity);
    return !carries || (object !== undefined && setsMtu(object, hosts.to));
  });
}

/** `end`, with these MachineConfigs as `present` has them. */
export function withPresentHosts(end: unknown, present: unknown, hostConfigs: HostConfigs): unknown {
  if (!hostConfigs) return end;
  const isHeld = (object: KubeObject): boolean => Object.hasOwn(hostConfigs, identityOf(object));
  return withObjects(fieldsOf(end), [
    ...objectsIn(end).filter((each) => !isHeld(each)),
    ...objectsIn(present).filter(isHeld),
  ]);
}
