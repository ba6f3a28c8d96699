// The simulation thinks in flat documents, such as `{ring: '0', location: 'x'}`. This translates, both ways.
import { azure, network } from '../support/documents.ts';
import { WINDOWS, windowOf } from './time.ts';

const OVN = 'operatorNetwork.spec.defaultNetwork.ovnKubernetesConfig';
const label = (key) => ({ path: `labels.${key}` });

export const networkOf = (range) => network(`10.${range}.0.0/16`, `172.20.${range}.0/24`);

/** `write` gives what stands at `path`. `read` takes what stands at `path` and `leaf`, as a diff names it. */
const FIELDS = {
  location: {
    path: 'cloudConfig.data.config',
    write: (location) => `{"cloud": "AzurePublicCloud", "location": "${location}"}`,
    read: (text) => JSON.parse(text).location,
  },
  ipsec: { path: `${OVN}.ipsecConfig.mode` },
  rate: { path: `${OVN}.policyAuditConfig.rateLimit` },
  size: { path: `${OVN}.policyAuditConfig.maxFileSize` },
  mtu: { path: `${OVN}.mtu` },
  hosts: { path: 'hosts.mtu' },
  // It restarts nothing, but an agent needs a permission for it.
  proxy: { path: 'proxy.spec.readinessEndpoints', write: () => ['http://ready.example.com'], read: () => true },
  window: {
    path: 'maintenanceWindow',
    leaf: '.start',
    write: windowOf,
    read: (start) => WINDOWS.find((name) => windowOf(name).start === start),
  },
  network: {
    path: 'network',
    leaf: '.spec.serviceNetwork',
    write: (range) => networkOf(range),
    read: ([services]) => services.split('.')[2],
  },
  mode: { path: 'mode' },
  paused: { path: 'paused' },
  ...Object.fromEntries(['ring', 'a', 'b', 'note', 'range'].map((key) => [key, label(key)])),
};

/** Nodes reboot exactly when one of these changes, and at each step of a migration. */
export const ON_NODES = ['location', 'ipsec', 'mtu'];
/** What an agent writes to its cluster. */
export const CONTENT = [...ON_NODES, 'rate', 'size', 'proxy'];
/** What a profile can set. */
const SETTINGS = [...CONTENT, 'hosts', 'window'];

/** What a rollout can bring: a plan's relabel goes with it too. */
export const CARRIED = [...SETTINGS, 'ring', 'a', 'b'];

export const differing = (a, b, fields = CARRIED) => fields.filter((field) => a[field] !== b[field]);
export const alike = (a, b, fields = CARRIED) => fields.every((field) => a[field] === b[field]);

/** A null removes a field, as in a merge patch. */
export const patched = (flat, patch) =>
  Object.fromEntries(Object.entries({ ...flat, ...patch }).filter(([, value]) => value !== null));

export const patchFrom = (before, after) =>
  Object.fromEntries(differing(before, after, Object.keys(FIELDS)).map((field) => [field, after[field] ?? null]));

export function nested(flat, document = {}) {
  for (const [field, value] of Object.entries(flat)) {
    const { path, write = (same) => same } = FIELDS[field];
    const keys = path.split('.');
    const last = keys.pop();
    const parent = keys.reduce((object, key) => Object.assign(object, { [key]: object[key] ?? {} })[key], document);
    parent[last] = value === null ? null : write(value);
  }
  return document;
}

const readAs = ({ read = (same) => same }, value) => (value === undefined ? undefined : read(value));
const pathOf = ({ path, leaf = '' }) => path + leaf;

export function flatten(document) {
  const at = (path) => path.split('.').reduce((object, key) => object?.[key], document);
  const entries = Object.entries(FIELDS).map(([name, field]) => [name, readAs(field, at(pathOf(field)))]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** Each field that a diff names, with its two values. */
export function settingsIn(diff) {
  return diff.flatMap(({ path, before, after }) => {
    const name = CARRIED.find((each) => pathOf(FIELDS[each]) === path);
    return name ? [{ field: name, before: readAs(FIELDS[name], before), after: readAs(FIELDS[name], after) }] : [];
  });
}

export const BASE = { location: 'base', ipsec: 'Disabled', rate: 1, size: 1, mtu: 1300, hosts: 1500 };
export const BASE_PROFILE = {
  selector: '',
  priority: -1,
  config: nested(BASE, { release: '4.20', infrastructure: azure().infrastructure, procedures: ['mtu'] }),
};

/** A renamed profile, as `a2`, selects what `a` did. */
export const labelOf = (profile) => profile[0];

export function profileBody(name, { config, pacing }) {
  const body = { selector: `${labelOf(name)}=in`, priority: labelOf(name) === 'a' ? 1 : 2, config: nested(config) };
  if (!pacing) return body;
  const { maxConcurrent, approvedRing, ...policy } = pacing;
  const waves = ['0', '1', '2'].map((ring) => ({
    selector: `ring=${ring}`,
    maxConcurrent: maxConcurrent ?? undefined,
    approvals: ring === approvedRing ? 1 : undefined,
  }));
  return { ...body, rollout: { ...policy, waves } };
}

export const clusterBody = (own) => nested(own, { addressing: { domain: 'fleet' } });

export function policyBody({ selector, max, approvals, freeze }) {
  const [from, to] = (freeze ?? []).map((time) => new Date(time).toISOString());
  return { selector, maxDisrupted: max, approvals, freezes: freeze && [{ from, to, reason: 'Quarter end' }] };
}

/**
 * What a bundle tells a cluster to run. Only what no bundle holds is taken from its revision's `effective` document.
 * A step of a migration counts as its end, with `migratesFrom`.
 */
export function documentOf({ cloudConf, objects }, effective) {
  const { spec } = objects.find(({ apiVersion }) => apiVersion === 'operator.openshift.io/v1');
  const proxy = objects.find(({ kind }) => kind === 'Proxy');
  const flat = flatten({
    ...effective,
    operatorNetwork: { spec },
    proxy,
    cloudConfig: { data: { config: cloudConf } },
  });
  const migration = spec.migration?.mtu?.network;
  return migration ? { ...flat, mtu: migration.to, migratesFrom: migration.from } : flat;
}

export function observedOf({ release, range, has: { document } }) {
  const { location, ipsec, rate, size, mtu, hosts, proxy, migratesFrom } = document;
  const { networkType, ...ranges } = networkOf(range).spec;
  const migration = migratesFrom && { mtu: { network: { from: migratesFrom, to: mtu }, machine: { to: hosts } } };
  return nested(
    { location, ipsec, rate, size, mtu: migratesFrom ?? mtu, ...(proxy && { proxy }) },
    {
      release: `${release}.3`,
      network: networkOf(range),
      operatorNetwork: { spec: { ...ranges, defaultNetwork: { type: networkType }, migration } },
      infrastructure: azure().infrastructure,
      proxy: { spec: {} },
    },
  );
}
