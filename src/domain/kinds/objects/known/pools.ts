// The pools of nodes, the policy by which they take a change, and the settings that select pools.
import type { KubeObject } from '../../../cluster/document.ts';
import { fieldsOf, integerAt, objectAt, omit, textAt, valueAt } from '../../../json/value.ts';
import { NODE_FILES } from '../../../nodes/policy.ts';
import type { CheckContext, Note, ObjectKind } from '../declaration.ts';
import {
  checkKubeletConfigs,
  checkMaxPods,
  checkPool,
  checkPools,
  checkRuntimeConfigs,
  POOL_SELECTOR,
} from './pools-check.ts';

const GROUP = 'machineconfiguration.openshift.io';
const OPERATORS_OWN = ['cgroupDriver', 'clusterDNS', 'clusterDomain', 'featureGates', 'staticPodPath'];
const LOG_LEVELS = ['fatal', 'panic', 'error', 'warn', 'info', 'debug', 'trace'];

const MOVES_NODES = {
  effect: 'nodes-reboot',
  message: 'Nodes may come to have another config, and then drain and reboot in turn.',
} as const;

export const machineConfigPool: ObjectKind = {
  group: GROUP,
  kind: 'MachineConfigPool',
  resource: 'machineconfigpools',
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
  checkAlone(object, note) {
    const message = 'fleetconf never pauses or unpauses a pool for a document, so this is ignored. Use `oc patch`.';
    if (valueAt(object, ['spec', 'paused'])) note('warnings', 'object-unmanaged-field', ['spec', 'paused'], message);
    checkPool(object, note);
  },
  checkAll: checkPools,
};

export const machineConfiguration: ObjectKind = {
  group: 'operator.openshift.io',
  kind: 'MachineConfiguration',
  resource: 'machineconfigurations',
  singleton: 'cluster',
  // The nodes must know the policy before they get the change that it is for.
  stage: 'prerequisites',
  onNodes: { fields: [], atWorst: 'none', entries: () => [] },
  operators: ['machine-config'],
  settles: {},
};

/** The operator turns each of these into a MachineConfig with one file, for each pool that it selects. */
function poolSetting(
  kind: string,
  file: string,
  check: (object: KubeObject, note: Note, context: CheckContext) => void,
): ObjectKind {
  return {
    group: GROUP,
    kind,
    resource: `${kind.toLowerCase()}s`,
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
      check(object, note, context);
    },
  };
}

export const kubeletConfig: ObjectKind = {
  ...poolSetting('KubeletConfig', NODE_FILES.kubelet, (object, note, context) => {
    const refuse = (path: string[], message: string): void =>
      note('errors', 'node-config-field', ['spec', ...path], message);
    const config = objectAt(object, 'spec', 'kubeletConfig') ?? {};
    for (const field of OPERATORS_OWN.filter((each) => Object.keys(config[each] ?? '').length > 0))
      refuse(['kubeletConfig', field], 'OpenShift sets this itself, and refuses a KubeletConfig with it. Remove it.');
    const level = integerAt(object, 'spec', 'logLevel') ?? 1;
    if (level < 1 || level > 10) refuse(['logLevel'], 'Write a level from 1 to 10.');
    if (config.systemReserved && valueAt(object, ['spec', 'autoSizingReserved']))
      refuse(['autoSizingReserved'], 'This works out systemReserved, which is also set. Keep one of them.');
    checkMaxPods(object, note, context);
  }),
  checkAll: checkKubeletConfigs,
  numbers: ['spec.logLevel', ...['maxPods', 'podsPerCore', 'podPidsLimit'].map((key) => `spec.kubeletConfig.${key}`)],
};

export const containerRuntimeConfig: ObjectKind = {
  ...poolSetting('ContainerRuntimeConfig', NODE_FILES.runtime, (object, note) => {
    const config = objectAt(object, 'spec', 'containerRuntimeConfig') ?? {};
    const refuse = (field: string, message: string): void =>
      note('errors', 'node-config-field', ['spec', 'containerRuntimeConfig', field], message);
    const [pids = 0, logSize] = [integerAt(config, 'pidsLimit'), /^(\d+)(k|Ki)?$/.exec(String(config.logSizeMax))];
    const logBytes = Number(logSize?.[1]) * (logSize?.[2] ? (logSize[2] === 'k' ? 1000 : 1024) : 1);
    if (pids !== 0 && pids < 20) refuse('pidsLimit', 'Write at least 20.');
    if (logBytes > 0 && logBytes <= 8192) refuse('logSizeMax', 'Write more than 8192 bytes.');
    if (String(config.overlaySize).startsWith('-')) refuse('overlaySize', 'It cannot be negative.');
    if (!LOG_LEVELS.includes(textAt(config, 'logLevel') ?? 'info'))
      refuse('logLevel', `Write one of ${LOG_LEVELS.join(', ')}.`);
    if (!['crun', 'runc'].includes(textAt(config, 'defaultRuntime') ?? 'crun'))
      refuse('defaultRuntime', 'Write crun or runc.');
  }),
  checkAll: checkRuntimeConfigs,
  numbers: ['spec.containerRuntimeConfig.pidsLimit'],
};
