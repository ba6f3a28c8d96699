// MetalLB's BGP peers. On OpenShift, one FRR instance on each node holds all their sessions.

import { isAddress } from '../../../addresses/cidr.ts';
import type { KubeObject } from '../../../cluster/document.ts';
import { quote } from '../../../findings/wording.ts';
import { integerAt, textAt, valueAt } from '../../../json/value.ts';
import {
  type CheckContext,
  type Note,
  type ObjectKind,
  type ReportAt,
  reporter,
  type SetCheck,
} from '../declaration.ts';
import { checkAdmission, checkNames, METALLB_KIND, shareNodes } from './metallb.ts';

const UNIT_SECONDS: Record<string, number> = { h: 3600, m: 60, s: 1, ms: 1e-3, us: 1e-6, µs: 1e-6, ns: 1e-9 };
const DURATION_PART = /(\d{1,19}(?:\.\d{0,19})?|\.\d{1,19})(h|ms|m|s|[uµn]s)/g;
const SHORTEST_HOLD_SECONDS = 3;
const ALTERNATIVES = [
  ['peerASN', 'dynamicASN'],
  ['peerAddress', 'interface'],
];
/** Later releases of MetalLB allow peers on different nodes to differ. */
const LAST_STRICT_RELEASE = '4.20';

/** Reads a Go duration, such as `1m30s`. It gives NaN for any other text. */
function secondsOf(text: string): number {
  if (text !== '0' && text.replace(DURATION_PART, '') !== '') return Number.NaN;
  return [...text.matchAll(DURATION_PART)].reduce(
    (sum, [, count, unit = '']) => sum + Number(count) * (UNIT_SECONDS[unit] ?? 0),
    0,
  );
}

function checkTimers(peer: KubeObject, refuse: ReportAt): void {
  const [hold, keepalive] = ['holdTime', 'keepaliveTime'].map((field) => {
    const text = textAt(peer, 'spec', field);
    const seconds = text === undefined ? undefined : secondsOf(text);
    if (Number.isNaN(seconds)) refuse([field], `${quote(text)} is no duration. Write it like 90s or 1m30s.`);
    return seconds;
  });
  if (hold !== undefined && hold >= 1 && hold < SHORTEST_HOLD_SECONDS)
    refuse(['holdTime'], `Write 0s, or at least ${SHORTEST_HOLD_SECONDS}s.`);
  if (hold !== undefined && keepalive !== undefined && keepalive > hold)
    refuse(['keepaliveTime'], 'It is longer than holdTime, so the session would expire. A third of holdTime is usual.');
}

function checkPeer(peer: KubeObject, note: Note, context: CheckContext): void {
  checkAdmission(peer, note, context);
  checkNames(peer, note, context);
  const refuse = reporter(note, 'errors', 'metallb-config', ['spec']);
  const has = (...path: string[]): boolean => Boolean(valueAt(peer, ['spec', ...path]));
  if (!has('myASN')) refuse(['myASN'], "Write the cluster's own AS number.");
  for (const [one = '', other = ''] of ALTERNATIVES)
    if (has(one) === has(other)) refuse([one], `Set exactly one of ${one} and ${other}.`);
  if (has('password') && has('passwordSecret', 'name'))
    refuse(['password'], 'passwordSecret is set too. Keep only that.');
  if (has('ebgpMultiHop') && has('myASN') && valueAt(peer, ['spec', 'myASN']) === valueAt(peer, ['spec', 'peerASN']))
    refuse(
      ['ebgpMultiHop'],
      'peerASN equals myASN, so this is an iBGP session. Remove the field, or correct the numbers.',
    );
  for (const field of ['peerAddress', 'sourceAddress', 'routerID']) {
    const text = textAt(peer, 'spec', field);
    if (text && !isAddress(text))
      refuse([field], `${quote(text)} is not an IP address. Write one, without a prefix length.`);
  }
  checkTimers(peer, refuse);
}

/** Returns the field that keeps MetalLB from accepting both peers, with the reason and the fix. */
function clashOf(peer: KubeObject, other: KubeObject): { field: string; why: string; fix: string } | undefined {
  const same = (field: string): boolean => textAt(peer, 'spec', field) === textAt(other, 'spec', field);
  if (!same('routerID'))
    return { field: 'routerID', why: 'has another routerID', fix: 'Give all peers the same one, or none.' };
  if (!same('vrf')) return undefined;
  if (same('peerAddress') && same('interface')) {
    const fix = 'Make them one peer with all the nodeSelectors.';
    return { field: 'peerAddress', why: 'names the same router in the same VRF', fix };
  }
  if (integerAt(peer, 'spec', 'myASN') === integerAt(other, 'spec', 'myASN')) return undefined;
  return { field: 'myASN', why: 'has another myASN in the same VRF', fix: 'Give them the same one.' };
}

const checkPeers: SetCheck = (peers, noteOn, { target }) => {
  const isStrict = target.release.localeCompare(LAST_STRICT_RELEASE, 'en', { numeric: true }) <= 0;
  for (const [i, peer] of peers.entries()) {
    const rival = peers.slice(0, i).find((earlier) => clashOf(peer, earlier));
    const clash = rival && clashOf(peer, rival);
    if (!clash) continue;
    const isCertain = isStrict || shareNodes(peer, rival);
    const verdict = isCertain
      ? 'MetalLB refuses'
      : `MetalLB refuses up to ${LAST_STRICT_RELEASE} even for different nodes`;
    const message = `BGPPeer ${rival.metadata.name} ${clash.why}, which ${verdict}. ${clash.fix}`;
    noteOn(peer)(isCertain ? 'errors' : 'warnings', 'metallb-config', ['spec', clash.field], message);
  }
};

const refusesPeer: ObjectKind['refusesChange'] = (peer, previous, others) => {
  const [was, is] = [previous, peer].map((side) => valueAt(side, ['spec', 'enableGracefulRestart']));
  if (typeof was === 'boolean' && typeof is === 'boolean' && was !== is) {
    const message = 'The API server lets nobody change this. Remove the peer in an earlier revision.';
    return { path: ['spec', 'enableGracefulRestart'], message };
  }
  // If the cluster already has the clash, its MetalLB evidently allows it.
  const rival = others.find(
    (other) => clashOf(peer, other) && !(previous && clashOf(previous, other)) && shareNodes(peer, other),
  );
  const clash = rival && clashOf(peer, rival);
  if (!clash) return undefined;
  const message = `When this one is written, BGPPeer ${rival.metadata.name} still ${clash.why}, so MetalLB refuses it. Remove that peer in an earlier revision.`;
  return { path: ['spec', clash.field], message };
};

export const bgpPeer: ObjectKind = {
  ...METALLB_KIND,
  kind: 'BGPPeer',
  resource: 'bgppeers',
  summary: 'Starts its sessions anew',
  effects: {
    spec: { effect: 'none', message: 'Its sessions start anew, and the router has no routes from them meanwhile.' },
  },
  onDelete: { effect: 'none', message: 'Its sessions close, and the router loses their routes.' },
  // Many routers peer with only some of the nodes, so one session is enough. A wrong ASN or password leaves none.
  settles: {
    each: {
      apiVersion: 'frrk8s.metallb.io/v1beta1',
      kind: 'BGPSessionState',
      resource: 'bgpsessionstates',
      field: 'status.bgpStatus',
      done: 'Established',
      anyOf: { field: 'status.peer', equals: 'spec.peerAddress' },
    },
  },
  numbers: ['spec.myASN', 'spec.peerASN', 'spec.peerPort'],
  secrets: ['spec.password'],
  addresses(peer) {
    const text = textAt(peer, 'spec', 'peerAddress');
    // Another VRF is an address space of its own.
    return text && !textAt(peer, 'spec', 'vrf') ? [{ use: 'router', text, path: ['spec', 'peerAddress'] }] : [];
  },
  references(peer) {
    // MetalLB looks only in its own namespace, whichever one the reference names.
    const [name, { namespace }] = [textAt(peer, 'spec', 'passwordSecret', 'name'), peer.metadata];
    return name && namespace ? [{ kind: 'Secret', namespace, name, path: ['spec', 'passwordSecret', 'name'] }] : [];
  },
  check: checkPeer,
  checkAll: checkPeers,
  refusesChange: refusesPeer,
};
