import type { KubeObject } from '../../../cluster/document.ts';
import { quote } from '../../../findings/wording.ts';
import { DESIRED_STATE, policyAddresses } from '../../../hosts/policy.ts';
import { selectorOf } from '../../../hosts/selectors.ts';
import { objectAt, type Path, sameJson } from '../../../json/value.ts';
import type { Note, ObjectKind } from '../declaration.ts';
import { checkDesiredState } from './nmstate-check.ts';

const LABEL_VALUE = /^(?:[a-z\d](?:[\w.-]{0,61}[a-z\d])?)?$/i;
const LABEL_PREFIX = /^[a-z\d](?:[a-z\d.-]{0,251}[a-z\d])?$/;
const LABEL_FORM = 'at most 63 letters, digits, dashes, dots and underscores, with a letter or digit at each end';

const SECRETS = [
  ['802.1x', 'password'],
  ['802.1x', 'private-key-password'],
  ['macsec', 'mka-cak'],
  ['libreswan', 'psk'],
].map((field): Path => [...DESIRED_STATE, 'interfaces', '*', ...field]);

const NUMBERS = [
  ...['mtu', 'vlan.id', 'vxlan.id', 'vrf.route-table-id', 'ethernet.sr-iov.total-vfs', '*.address.*.prefix-length'],
  ...['tag', 'trunk-tags.*.id', 'trunk-tags.*.id-range'].map((field) => `bridge.port.*.vlan.${field}`),
]
  .map((field) => `interfaces.*.${field}`)
  .concat('routes.config.*.metric', 'routes.config.*.table-id')
  .concat('route-rules.config.*.priority', 'route-rules.config.*.route-table');

function isLabelKey(key: string): boolean {
  const [name = '', prefix, ...more] = key.split('/').reverse();
  return (
    name !== '' && LABEL_VALUE.test(name) && more.length === 0 && (prefix === undefined || LABEL_PREFIX.test(prefix))
  );
}

function checkAdmission(policy: KubeObject, note: Note): void {
  if (!LABEL_VALUE.test(policy.metadata.name))
    note(
      'errors',
      'nmstate-policy',
      ['metadata', 'name'],
      `NMState uses the name as a label's value. Use ${LABEL_FORM}.`,
    );
  for (const [key, value] of Object.entries(selectorOf(policy))) {
    if (isLabelKey(key) && typeof value === 'string' && LABEL_VALUE.test(value)) continue;
    const message = `${quote(key)} with ${quote(value)} is no label. A nodeSelector maps each label's name to a text of ${LABEL_FORM}, or to "".`;
    note('errors', 'nmstate-policy', ['spec', 'nodeSelector'], message, quote(key));
  }
}

const refusesChange: ObjectKind['refusesChange'] = (policy, previous) => {
  const [was, is] = [previous, policy].map((side) => objectAt(side, 'spec', 'capture') ?? {});
  const message = "NMState refuses to change a policy's captures. Restore them, or give the policy another name.";
  return previous && !sameJson(was, is) ? { path: ['spec', 'capture'], message } : undefined;
};

export const nodeNetworkPolicy: ObjectKind = {
  group: 'nmstate.io',
  kind: 'NodeNetworkConfigurationPolicy',
  resource: 'nodenetworkconfigurationpolicies',
  enactedOnHosts: true,
  effects: {
    spec: {
      effect: 'nodes-network',
      message:
        'Each selected node applies the whole policy again, live. The interfaces that it names may lose connections.',
    },
  },
  unmanaged: [['metadata', 'annotations', 'nmstate.io/webhook-mutating-timestamp']],
  numbers: NUMBERS.map((field) => `spec.desiredState.${field}`),
  secrets: [() => SECRETS],
  addresses: policyAddresses,
  refusesChange,
  checkAlone(policy, note) {
    checkAdmission(policy, note);
    checkDesiredState(policy, note);
  },
};
