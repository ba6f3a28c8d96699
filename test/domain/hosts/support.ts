import { evaluate } from '../../../src/domain/evaluation/evaluate.ts';
import { hostsReport, networkSummary } from '../../../src/domain/hosts/report.ts';
import { WORKERS } from '../../support/nmstate.ts';
import { manifest } from '../../support/objects.ts';

export const OFF = { ipv4: { enabled: false }, ipv6: { enabled: false } };
export const MASTERS = { 'node-role.kubernetes.io/master': '' };
export const on = (node) => ({ 'kubernetes.io/hostname': node });
export const eth = (name, more = {}) => ({ name, type: 'ethernet', state: 'up', ...more });
export const ovs = (name, ports, more = {}) => ({
  name,
  type: 'ovs-bridge',
  state: 'up',
  bridge: { 'allow-extra-patch-ports': true, port: ports.map((each) => ({ name: each })) },
  ...more,
});
export const mapped = (localnet, bridge, interfaces = []) => ({
  interfaces,
  ovn: { 'bridge-mappings': [{ localnet, bridge, state: 'present' }] },
});

export const definition = (config, name = 'net', namespace = 'apps') =>
  manifest(
    'k8s.cni.cncf.io/v1',
    'NetworkAttachmentDefinition',
    name,
    {
      spec: { config: typeof config === 'string' ? config : JSON.stringify({ cniVersion: '0.4.0', name, ...config }) },
    },
    { namespace },
  );
export const localnet = (more = {}, namespace = 'apps') =>
  definition(
    { type: 'ovn-k8s-cni-overlay', topology: 'localnet', netAttachDefName: `${namespace}/net`, ...more },
    'net',
    namespace,
  );
export const sriov = (name, pfNames, more = {}) =>
  manifest(
    'sriovnetwork.openshift.io/v1',
    'SriovNetworkNodePolicy',
    name,
    { spec: { resourceName: name, nodeSelector: WORKERS, numVfs: 8, nicSelector: { pfNames }, ...more } },
    { namespace: 'openshift-sriov-network-operator' },
  );

/** What an agent reports of workers with these states, by name. */
export const reporting = (states) => ({
  hosts: hostsReport(
    Object.entries(states).map(([name, currentState], i) => ({
      name,
      labels: { ...WORKERS, ...on(name) },
      ips: [`192.0.2.${10 + i}`],
      network: networkSummary({ status: { currentState } }),
    })),
  ),
});

export const verdictOf = (objects, { cluster, previous, ...input } = {}) =>
  evaluate({
    cluster: { release: '4.20', objects, ...cluster },
    previous: previous && { release: '4.20', objects: previous },
    ...input,
  }).verdict;

/** Each finding as its rule and message. A warning starts with a question mark. */
export function findingsOf(objects, input = {}) {
  const { errors, warnings } = verdictOf(objects, input);
  const shown = warnings.filter(({ rule }) => rule !== 'schema-unavailable');
  return [...errors, ...shown].map((each) => `${errors.includes(each) ? '' : '?'}${each.rule}: ${each.message}`);
}

/** The value with each of its parts, in turn, in every wrong shape. */
export const variants = (value) => [
  ...[null, 7, 'text', [], [null], { toString: 1 }],
  ...Object.entries(typeof value === 'object' ? value : {}).flatMap(([key, child]) =>
    variants(child).map((each) => Object.assign(Array.isArray(value) ? [...value] : { ...value }, { [key]: each })),
  ),
];
