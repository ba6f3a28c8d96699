// The pools of nodes, the MachineConfiguration that says how they take a change, and the two kinds of settings that
// select pools: KubeletConfig and ContainerRuntimeConfig.

import { parseCidr } from '../../../addresses/cidr.ts';
import type { KubeObject } from '../../../cluster/document.ts';
import { matchesLabels } from '../../../cluster/selector.ts';
import { quote, someOf } from '../../../findings/wording.ts';
import { nodeSelectorOf, WORKER_LABEL } from '../../../hosts/selectors.ts';
import {
  fieldsOf,
  integerAt,
  type JsonObject,
  objectAt,
  objectsAt,
  omit,
  sameJson,
  textAt,
  valueAt,
} from '../../../json/value.ts';
import { poolOf, ROLE_LABEL, standardPool } from '../../../nodes/config.ts';
import { NODE_FILES } from '../../../nodes/policy.ts';
import { type CheckContext, type Note, type ObjectKind, reporter, type SetCheck } from '../declaration.ts';
import { objectsOfKind } from './context.ts';

const GROUP = 'machineconfiguration.openshift.io';
const POOL_KIND = `MachineConfigPool.${GROUP}`;
const POOL_SELECTOR = 'machineConfigPoolSelector';
const BUILT_IN_POOLS = ['master', 'worker', 'arbiter'];
const MOST_PER_POOL = 10;
const OPERATORS_OWN = ['cgroupDriver', 'clusterDNS', 'clusterDomain', 'featureGates', 'staticPodPath'];
const LOG_LEVELS = ['fatal', 'panic', 'error', 'warn', 'info', 'debug', 'trace'];

const MOVES_NODES = {
  effect: 'nodes-reboot',
  message: 'Nodes may come to have another config, and then drain and reboot in turn.',
} as const;

const isCustom = ({ metadata }: KubeObject): boolean => !BUILT_IN_POOLS.includes(metadata.name);

/** Returns a function that names the custom pools which take a worker with the given labels. */
export function customPoolsIn(context: CheckContext): (labels: JsonObject) => string[] {
  const pools = objectsOfKind(POOL_KIND, context).filter(isCustom);
  return (labels) => {
    const ofNode = { [WORKER_LABEL]: '', ...labels };
    return pools.filter((pool) => matchesLabels(nodeSelectorOf(pool), ofNode)).map(({ metadata }) => metadata.name);
  };
}

function checkPool(pool: KubeObject, note: Note): void {
  const message = 'fleetconf never pauses or unpauses a pool for a document, so this is ignored. Use `oc patch`.';
  if (valueAt(pool, ['spec', 'paused'])) note('warnings', 'object-unmanaged-field', ['spec', 'paused'], message);
  const { name } = pool.metadata;
  const path = ['spec', 'machineConfigSelector'];
  const selector = objectAt(pool, ...path);
  const takes = (role: string): boolean => matchesLabels(selector, { [ROLE_LABEL]: role });
  const wayOut = `Select the roles worker and ${name}, in one expression with the operator In.`;
  if (selector && isCustom(pool) && !BUILT_IN_POOLS.some(takes)) {
    const message = `OpenShift refuses a custom pool that does not build on pool worker. ${wayOut}`;
    note('errors', 'pool-config', path, message);
  } else if (selector && !takes(name)) {
    const message = `It does not select the role ${quote(name)}, which the operator gives to all that it makes for this pool. So no KubeletConfig or ContainerRuntimeConfig for it reaches its nodes.`;
    note('warnings', 'pool-config', path, `${message} ${isCustom(pool) ? wayOut : 'Select that role.'}`);
  }
  const most = valueAt(pool, ['spec', 'maxUnavailable']);
  const warn = (message: string): void => note('warnings', 'pool-config', ['spec', 'maxUnavailable'], message);
  if (most === 0 || most === '0%')
    warn('The operator takes this for 1, so it holds no update back. Pause the pool for that.');
  if (name === 'master' && typeof most === 'number' && most > 1)
    warn(`With ${most} of three control-plane nodes down, etcd has no quorum. Write 1.`);
}

/** Finds a custom pool whose node labels also satisfy another custom pool's selector. */
const checkPools: SetCheck = (pools, noteOn, context) => {
  const poolsOfNode = customPoolsIn(context);
  for (const pool of pools.filter(isCustom)) {
    const { name } = pool.metadata;
    const takers = poolsOfNode(objectAt(nodeSelectorOf(pool), 'matchLabels') ?? {});
    if (!takers.includes(name) || takers.length < 2) continue;
    const message = `Its nodes are also selected by pool ${someOf(takers.filter((each) => each !== name))}, and the operator does not manage a node in two custom pools. Select by a label that the other's nodes lack.`;
    noteOn(pool)('warnings', 'hazard-two-pools', ['spec', 'nodeSelector'], message);
  }
};

export const machineConfigPool: ObjectKind = {
  group: GROUP,
  kind: 'MachineConfigPool',
  resource: 'machineconfigpools',
  summary: 'Counts as a reboot, except of `maxUnavailable`',
  // A new pool is rendered once, from MachineConfigs that already exist.
  stage: 'consumers',
  effects: { spec: MOVES_NODES, 'metadata.labels': MOVES_NODES, 'spec.maxUnavailable': null },
  onDelete: { ...MOVES_NODES, message: 'Its nodes go back to pool worker, and reboot if its config differs.' },
  onNodes: { fields: [], atWorst: 'nodes-reboot', entries: () => [] },
  operators: ['machine-config'],
  unmanaged: [
    ['spec', 'configuration'],
    ['spec', 'paused'],
  ],
  numbers: ['spec.maxUnavailable'],
  checkAlone: checkPool,
  checkAll: checkPools,
};

export const machineConfiguration: ObjectKind = {
  group: 'operator.openshift.io',
  kind: 'MachineConfiguration',
  resource: 'machineconfigurations',
  summary: 'Does nothing, but its `nodeDisruptionPolicy` decides for the others',
  singleton: 'cluster',
  // The nodes must know the policy before they get the change that it is for.
  stage: 'prerequisites',
  onNodes: { fields: [], atWorst: 'none', entries: () => [] },
  operators: ['machine-config'],
  settles: {},
};

/** A pool that the document defines has only its stated labels, and lacks the one that the installer's pools have. */
function checkPoolLabel(setting: KubeObject, pools: readonly KubeObject[], note: Note, { live }: CheckContext): void {
  const selector = objectAt(setting, 'spec', POOL_SELECTOR);
  for (const pool of pools.filter((each) => isCustom(each) && objectAt(each, 'spec', 'nodeSelector'))) {
    const { name, labels } = pool.metadata;
    // Given the agent's report, the model of the nodes finds this fault for any pool that has labels.
    if (labels && live?.pools && live.nodeInputs) continue;
    const usual = fieldsOf(standardPool(name).labels);
    const [key = ''] = Object.keys(usual);
    if (valueAt(selector, ['matchLabels', key]) === undefined || valueAt(labels, [key]) !== undefined) continue;
    const message = `Pool ${quote(name)} lacks the label ${key}, so no node gets this. Add the label to the pool.`;
    note('warnings', 'machine-config-no-pool', ['spec', POOL_SELECTOR], message);
  }
}

/**
 * Compares the settings that select the same pool. The operator does not merge them: of two objects that give a pool
 * the same file, the newer one wins. `clash` returns the fields that are then lost.
 */
function settingsCheck(clash: (a: JsonObject, b: JsonObject) => string[]): SetCheck {
  return (settings, noteOn, context) => {
    const stated = objectsOfKind(POOL_KIND, context);
    const pools = [...['master', 'worker'].map(standardPool), ...stated.map(poolOf)];
    const earlier = new Map<string, KubeObject[]>();
    for (const setting of settings) {
      const [note, selector] = [noteOn(setting), objectAt(setting, 'spec', POOL_SELECTOR)];
      checkPoolLabel(setting, stated, note, context);
      const selected = pools.filter(({ labels }) => matchesLabels(selector, labels)).map(({ name }) => `pool ${name}`);
      // Equal selectors select the same pools, even pools that the hub does not know.
      const twin = settings.find((each) => sameJson(objectAt(each, 'spec', POOL_SELECTOR), selector));
      const targets = new Set(selected.length > 0 ? selected : [`the pools of ${quote(twin?.metadata.name)}`]);
      const rivals = new Map<KubeObject, string>();
      for (const target of targets) {
        const others = earlier.get(target) ?? [];
        earlier.set(target, [...others, setting]);
        for (const other of others.slice(0, MOST_PER_POOL)) rivals.set(other, target);
        const message = `The operator takes at most ${MOST_PER_POOL} of this kind for ${target}. Join them into one.`;
        if (others.length === MOST_PER_POOL) note('errors', 'pool-config', [], message, target);
      }
      for (const [rival, target] of rivals) {
        const lost = clash(fieldsOf(rival.spec), fieldsOf(setting.spec));
        if (lost.length === 0) continue;
        const message = `${rival.kind} ${quote(rival.metadata.name)} is also for ${target}, and they differ in ${someOf(lost)}. They are not merged: the one that was made last wins. Join them into one.`;
        note('warnings', 'pool-config', ['spec', POOL_SELECTOR], message);
        break;
      }
    }
  };
}

const differing = (a: JsonObject, b: JsonObject): string[] =>
  Object.keys({ ...a, ...b }).filter((key) => !sameJson(a[key], b[key]));

/** All of a kubelet's settings share one file. */
const checkKubeletConfigs = settingsCheck((...specs) => {
  const [a = {}, b = {}] = specs.map((spec) => ({
    ...omit(spec, [POOL_SELECTOR, 'kubeletConfig']),
    ...fieldsOf(spec.kubeletConfig),
  }));
  return differing(a, b);
});

/** Each of CRI-O's settings has a file of its own, so only one that both objects set is lost. */
const checkRuntimeConfigs = settingsCheck((...specs) => {
  const [a = {}, b = {}] = specs.map((spec) => fieldsOf(spec.containerRuntimeConfig));
  return differing(a, b).filter((key) => key in a && key in b);
});

function checkMaxPods(kubelet: KubeObject, note: Note, { document, live }: CheckContext): void {
  const path = ['spec', 'kubeletConfig', 'maxPods'];
  const ranges = [document.network, document.operatorNetwork, live?.network]
    .map((network) => objectsAt(network, 'spec', 'clusterNetwork'))
    .find((list) => list.length > 0);
  const range = ranges?.find((entry) => parseCidr(textAt(entry, 'cidr') ?? '')?.family === 4);
  const [maxPods = 0, hostPrefix] = [integerAt(kubelet, ...path), integerAt(range, 'hostPrefix')];
  if (!hostPrefix || maxPods <= 2 ** (32 - hostPrefix)) return;
  const message = `hostPrefix ${hostPrefix} gives a node addresses for about ${2 ** (32 - hostPrefix) - 2} pods, so the rest of these ${maxPods} would be scheduled and never start. Lower maxPods.`;
  note('warnings', 'node-config-field', path, message);
}

function checkKubeletConfig(object: KubeObject, note: Note, context: CheckContext): void {
  const refuse = reporter(note, 'errors', 'node-config-field', ['spec']);
  const config = objectAt(object, 'spec', 'kubeletConfig') ?? {};
  for (const field of OPERATORS_OWN.filter((each) => Object.keys(config[each] ?? '').length > 0))
    refuse(['kubeletConfig', field], 'OpenShift sets this itself, and refuses a KubeletConfig with it. Remove it.');
  const level = integerAt(object, 'spec', 'logLevel') ?? 1;
  if (level < 1 || level > 10) refuse(['logLevel'], 'Write a level from 1 to 10.');
  if (config.systemReserved && valueAt(object, ['spec', 'autoSizingReserved']))
    refuse(['autoSizingReserved'], 'This works out systemReserved, which is also set. Keep one of them.');
  checkMaxPods(object, note, context);
}

function checkRuntimeConfig(object: KubeObject, note: Note): void {
  const config = objectAt(object, 'spec', 'containerRuntimeConfig') ?? {};
  const refuse = reporter(note, 'errors', 'node-config-field', ['spec', 'containerRuntimeConfig']);
  const [pids = 0, logSize] = [integerAt(config, 'pidsLimit'), /^(\d+)(k|Ki)?$/.exec(String(config.logSizeMax))];
  const logBytes = Number(logSize?.[1]) * (logSize?.[2] ? (logSize[2] === 'k' ? 1000 : 1024) : 1);
  if (pids !== 0 && pids < 20) refuse(['pidsLimit'], 'Write at least 20.');
  if (logBytes > 0 && logBytes <= 8192) refuse(['logSizeMax'], 'Write more than 8192 bytes.');
  if (String(config.overlaySize).startsWith('-')) refuse(['overlaySize'], 'It cannot be negative.');
  if (!LOG_LEVELS.includes(textAt(config, 'logLevel') ?? 'info'))
    refuse(['logLevel'], `Write one of ${LOG_LEVELS.join(', ')}.`);
  if (!['crun', 'runc'].includes(textAt(config, 'defaultRuntime') ?? 'crun'))
    refuse(['defaultRuntime'], 'Write crun or runc.');
}

/** Declares a kind that the operator turns into a MachineConfig with one file, for each pool that it selects. */
function poolSetting(kind: string, file: string, check: ObjectKind['check']): ObjectKind {
  return {
    group: GROUP,
    kind,
    resource: `${kind.toLowerCase()}s`,
    summary: 'Reboots the pools that it selects',
    onNodes: {
      fields: ['spec'],
      atWorst: 'nodes-reboot',
      entries: ({ metadata, spec }) => [
        {
          type: 'file',
          name: file,
          value: [metadata.name, omit(fieldsOf(spec), [POOL_SELECTOR])],
          poolSelector: objectAt(spec, POOL_SELECTOR) ?? {},
        },
      ],
    },
    operators: ['machine-config'],
    settles: { condition: 'Success', failure: 'Failure' },
    unmanaged: [['metadata', 'annotations', `${GROUP}/mc-name-suffix`]],
    check(object, note, context) {
      const terms = Object.values(objectAt(object, 'spec', POOL_SELECTOR) ?? {});
      const message = `An empty selector selects no pool. For the workers, match the label pools.operator.${GROUP}/worker: "".`;
      if (terms.every((each) => Object.keys(each ?? {}).length === 0))
        note('errors', 'node-config-field', ['spec', POOL_SELECTOR], message);
      check?.(object, note, context);
    },
  };
}

export const kubeletConfig: ObjectKind = {
  ...poolSetting('KubeletConfig', NODE_FILES.kubelet, checkKubeletConfig),
  checkAll: checkKubeletConfigs,
  numbers: ['spec.logLevel', ...['maxPods', 'podsPerCore', 'podPidsLimit'].map((key) => `spec.kubeletConfig.${key}`)],
};

export const containerRuntimeConfig: ObjectKind = {
  ...poolSetting('ContainerRuntimeConfig', NODE_FILES.runtime, checkRuntimeConfig),
  checkAll: checkRuntimeConfigs,
  numbers: ['spec.containerRuntimeConfig.pidsLimit'],
};
