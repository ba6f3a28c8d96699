// What a network spec leads to: the cluster Network's status, and how many nodes, pods and services have room.

import { addressCount, type Family } from '../../addresses/cidr.ts';
import type { Observed } from '../../cluster/document.ts';
import { integerAt, type JsonObject, listAt, objectAt, textAt } from '../../json/value.ts';
import type { Capacity, Rendered } from '../../model/verdict.ts';
import { familiesOf, parsed, writtenLengths } from './ranges.ts';
import { nodeSubnetCount, readSpec, runningMtu, type Spec } from './spec.ts';

/** Predicts the cluster Network's status once `applied` is in place. The report supplies what the spec leaves out. */
export function networkStatus(applied: Rendered['operatorNetwork'], observed?: Observed): JsonObject | null {
  const reported = objectAt(observed, 'network', 'status');
  const raw = objectAt(applied, 'spec');
  if (!raw || raw.managementState === 'Unmanaged') return reported ?? null;

  const spec = readSpec(raw);
  const running = readSpec(
    objectAt(observed, 'appliedOperatorNetwork', 'spec') ?? objectAt(observed, 'operatorNetwork', 'spec') ?? {},
  );
  const own = withoutEmpty({
    networkType: spec.type ?? running.type,
    clusterNetwork: listAt(raw, 'clusterNetwork') ?? listAt(running.raw, 'clusterNetwork'),
    serviceNetwork: listAt(raw, 'serviceNetwork') ?? listAt(running.raw, 'serviceNetwork'),
  });
  const existing = withoutEmpty({ ...reported, migration: undefined });
  const plugin = spec.type || !running.type ? spec : running;
  const clusterNetworkMTU = runningMtu(spec) ?? runningMtu(running) ?? integerAt(reported, 'clusterNetworkMTU');
  // A third-party plugin writes the status itself, and the operator fills only what is empty.
  const status = plugin.ovn || plugin.sdn ? { ...existing, ...own, clusterNetworkMTU } : { ...own, ...existing };
  const whole = withoutEmpty({ ...status, migration: migrationStatus(spec) });
  return Object.keys(whole).length > 0 ? whole : null;
}

function migrationStatus({ migration }: Spec): JsonObject | undefined {
  return migration && withoutEmpty({ networkType: textAt(migration, 'networkType'), mtu: objectAt(migration, 'mtu') });
}

function withoutEmpty(object: JsonObject): JsonObject {
  const isEmpty = (value: unknown): boolean => value === undefined || value === '' || listAt(value)?.length === 0;
  return Object.fromEntries(Object.entries(object).filter(([, value]) => !isEmpty(value)));
}

/** A range's first and last address are never handed out. */
function usable(addresses: bigint): string {
  return String(addresses > 2n ? addresses - 2n : 0n);
}

/** Where the ranges differ, this counts the smallest node subnet. */
function podAddressesPerNode(spec: Spec, family: Family): string {
  const hostBits = parsed(spec.pods, family).reduce(
    (least, { cidr, hostPrefix }) => Math.min(least, writtenLengths(cidr).bits - hostPrefix),
    Number.POSITIVE_INFINITY,
  );
  return usable(1n << BigInt(hostBits));
}

export function capacityOf(spec: Spec): Capacity {
  return {
    families: familiesOf(spec.services).map((family) => {
      const nodeSubnets = nodeSubnetCount(spec, family);
      const [service] = parsed(spec.services, family);
      return {
        family: `IPv${family}`,
        nodeSubnets: nodeSubnets === undefined ? null : String(nodeSubnets),
        podAddressesPerNode: nodeSubnets === undefined ? null : podAddressesPerNode(spec, family),
        serviceAddresses: usable(service ? addressCount(service.cidr) : 0n),
      };
    }),
  };
}
