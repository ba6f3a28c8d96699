import { listAt } from '../read.ts';
import { OVN_PATH, type PodRange, podRange, type Range, range, type Spec } from './spec.ts';

const MACHINE_NETWORK_FIELDS = [
  ['addressing', 'machineNetwork'],
  ...['baremetal', 'openstack', 'vsphere'].flatMap((platform) => [
    ['infrastructure', 'spec', 'platformSpec', platform, 'machineNetworks'],
    ['infrastructure', 'status', 'platformStatus', platform, 'machineNetworks'],
  ]),
];

/** The nodes' own networks, each once, from wherever a document or a report states them. */
export function machineRanges(document: unknown): Range[] {
  const byText = new Map<string, Range>();
  for (const keys of MACHINE_NETWORK_FIELDS) {
    for (const [i, text] of listAt(document, ...keys)?.entries() ?? []) {
      const machine = range('machine network', `${keys.join('.')}[${i}]`, text);
      if (!byText.has(machine.text)) byText.set(machine.text, machine);
    }
  }
  return [...byText.values()];
}

export function hybridRanges({ ovn }: Spec): PodRange[] {
  return (listAt(ovn, 'hybridOverlayConfig', 'hybridClusterNetwork') ?? []).map((entry, i) =>
    podRange('hybrid overlay range', `${OVN_PATH}.hybridOverlayConfig.hybridClusterNetwork[${i}]`, entry),
  );
}
