import type { KubeObject, Observed } from '../../cluster/document.ts';
import { KINDS, OBSERVED } from '../../cluster/refs.ts';
import { isObject, type JsonObject, listAt, objectAt, sameJson, textAt } from '../../json/value.ts';
import { type AgentKind, fieldsBelow, sectionsOf, specIn } from '../agent-kind.ts';
import type { BundleContent } from '../bundle.ts';
import type { NetworkParts } from './merge.ts';
import { checkAgainstLive, checkUndo } from './review.ts';
import { ipsecMode, readSpec } from './spec.ts';

const operators = ['network'];

/** What the operator copies from the cluster Network. The cluster breaks without them. */
export const COPIED = [
  ['spec', 'clusterNetwork'],
  ['spec', 'serviceNetwork'],
  ['spec', 'defaultNetwork', 'type'],
];

/** These fields stay when they leave the document: ranges can only grow, and the MTU changes only by a migration. */
const ONE_WAY_CONFIG = ['clusterNetwork', 'serviceNetwork', 'networkType', 'serviceNodePortRange'].map((key) => [
  'spec',
  key,
]);
const MTUS = ['ovnKubernetesConfig', 'openshiftSDNConfig'].map((plugin) => ['spec', 'defaultNetwork', plugin, 'mtu']);

const migrationIn = (object: KubeObject): JsonObject | undefined => objectAt(object, 'spec', 'migration', 'mtu');

/** The settings of either Network that end up in a MachineConfig. */
function onNodes(object: KubeObject): unknown[] {
  const spec = readSpec(objectAt(object, 'spec') ?? {});
  return [
    ipsecMode(spec) === 'Disabled',
    spec.services?.length,
    migrationIn(object),
    textAt(spec.migration, 'networkType'),
  ];
}

const changesNodes = (live: KubeObject, next: KubeObject): boolean => !sameJson(onNodes(live), onNodes(next));

export const networkAgent: AgentKind<'network' | 'operatorNetwork'> = {
  parts: ['network', 'operatorNetwork'],
  writes: [
    { kind: KINDS.network, blocks: [KINDS.operatorNetwork], operators, retained: () => ONE_WAY_CONFIG, changesNodes },
    {
      kind: KINDS.operatorNetwork,
      operators,
      retained: retainedSettings,
      changesNodes,
      // The operator records a migration's target at once, so it would not refuse the next step too early.
      needsNodesDone: (live, next) => Boolean(migrationIn(live)) && !sameJson(migrationIn(live), migrationIn(next)),
    },
  ],
  inputs: [OBSERVED.network, OBSERVED.operatorNetwork, OBSERVED.appliedRecord],
  outputs: [OBSERVED.appliedRecord],
  observe: (read) => ({
    network: sectionsOf(read(OBSERVED.network), 'spec', 'status'),
    operatorNetwork: sectionsOf(read(OBSERVED.operatorNetwork), 'spec'),
    appliedOperatorNetwork: appliedSpecIn(read(OBSERVED.appliedRecord)),
  }),
  lastCheck(bundle, live, applied) {
    const wanted = { ...networksIn(bundle), waive: bundle.waive, release: bundle.release };
    return { UnsafeChange: checkAgainstLive(wanted, live, applied && networksIn(applied)) };
  },
  undoCheck: (bundle, live) => checkUndo({ ...networksIn(bundle), waive: bundle.waive, release: bundle.release }, live),
  lagging(bundle, { appliedOperatorNetwork: record, operatorNetwork }) {
    const wanted = specIn(bundle, KINDS.network)?.spec;
    if (!wanted || !record || operatorNetwork?.spec?.managementState === 'Unmanaged') return [];
    if (sameJson(rangesOf(wanted), rangesOf(record.spec))) return [];
    const message = `The network operator has not applied the address ranges of revision ${bundle.revision}.`;
    return [{ reason: 'NetworkNotRolledOut', message }];
  },
};

/** A document that drops `operatorNetwork` leaves every setting as it is, whereas an empty one puts them back. */
function retainedSettings(live: KubeObject, bundle: BundleContent): string[][] {
  if ([...bundle.parts, ...(bundle.restore?.parts ?? [])].includes('operatorNetwork')) return [...COPIED, ...MTUS];
  const others = ['spec,defaultNetwork', ...COPIED.map(String)];
  const fields = [...fieldsBelow(live, ['spec']), ...fieldsBelow(live, ['spec', 'defaultNetwork'])];
  return [...COPIED, ...fields.filter((keys) => !others.includes(String(keys)))];
}

/** A bare cluster Network brings an operator object too, which must not read as one with every setting removed. */
function networksIn(bundle: BundleContent): NetworkParts {
  const operatorNetwork = bundle.parts.includes('operatorNetwork') ? specIn(bundle, KINDS.operatorNetwork) : undefined;
  return { network: specIn(bundle, KINDS.network), operatorNetwork };
}

function appliedSpecIn(record: KubeObject | undefined): Observed['appliedOperatorNetwork'] {
  try {
    const spec: unknown = JSON.parse(textAt(record, 'data', 'applied') ?? '');
    return isObject(spec) ? { spec } : undefined;
  } catch {
    // With no record to read, the checks fall back on the live objects.
    return undefined;
  }
}

function rangesOf(spec: JsonObject | undefined): unknown[][] {
  const pods = (listAt(spec, 'clusterNetwork') ?? []).map((entry) => textAt(entry, 'cidr'));
  return [pods.toSorted(), (listAt(spec, 'serviceNetwork') ?? []).toSorted()];
}
