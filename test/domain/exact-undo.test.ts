import { describe, expect, it } from 'vitest';
import { planDocument } from '../../src/domain/changes/document.ts';
import { adoptedDocument } from '../../src/domain/evaluation/adopt.ts';
import { managedBy } from '../../src/domain/evaluation/impact.ts';

const RANGES = { clusterNetwork: [{ cidr: '10.128.0.0/14', hostPrefix: 23 }], serviceNetwork: ['172.30.0.0/16'] };
const network = { spec: { networkType: 'OVNKubernetes', ...RANGES } };
const ovn = (ovnKubernetesConfig) => ({ spec: { defaultNetwork: { ovnKubernetesConfig } } });
const running = (settings) => ({
  spec: { ...RANGES, defaultNetwork: { type: 'OVNKubernetes', ovnKubernetesConfig: { mtu: 1354, ...settings } } },
});
const plan = (own, baseline = {}) => planDocument({ own: { release: '4.20', ...own }, errors: [] }, baseline);
const ipsec = (mode) => ({ ipsecConfig: { mode } });

describe('the impact of dropping a setting', () => {
  it.each([
    ['Disabled', 'Full', 'nodes-reboot'],
    ['Full', 'Disabled', 'nodes-reboot'],
    ['Full', 'External', 'pods-restart'],
    ['Full', 'Full', 'none'],
  ])('IPsec set to %s, which was %s, is %s', (set, was, effect) => {
    const from = plan(
      { network, operatorNetwork: ovn(ipsec(set)) },
      { live: { operatorNetwork: running(ipsec(set)) } },
    ).after;
    const live = { network, operatorNetwork: running(ipsec(set)), original: { operatorNetwork: running(ipsec(was)) } };
    const effectOf = (document, restore?) => plan(document, { from, live, restore }).accepted.impact.effect;
    expect(effectOf({ network, operatorNetwork: { spec: {} } })).toBe(effect);
    expect([effectOf({ network }, managedBy(from)), effectOf({}, managedBy(from))]).toEqual([effect, effect]);
    expect([effectOf({ network }), effectOf({})]).toEqual(['none', 'none']);
  });

  it.each([
    ['Disabled', 'Full', 'nodes-reboot'],
    ['Full', 'Full', 'nodes-reboot'],
    ['Disabled', 'Disabled', 'none'],
  ])('IPsec set to %s and last seen as %s, with no word of what is put back, is %s', (set, seen, effect) => {
    const live = { network, operatorNetwork: running(ipsec(seen)) };
    const from = plan({ network, operatorNetwork: ovn(ipsec(set)) }, { live }).after;
    expect(plan({ network, operatorNetwork: { spec: {} } }, { from, live }).accepted.impact.effect).toBe(effect);
  });

  it('names what stays of a dropped part', () => {
    const from = plan({ network, operatorNetwork: ovn({ policyAuditConfig: { rateLimit: 100 } }) }).after;
    expect(plan({ network }, { from }).accepted.impact.reasons).toMatchObject([
      {
        effect: 'none',
        path: 'operatorNetwork',
        message: expect.stringMatching(/stays.*policyAuditConfig\.rateLimit/),
      },
    ]);
  });
});

it.each([
  [
    { mtu: 1400, genevePort: 6081, ...ipsec('Disabled'), gatewayConfig: { ipv4: {}, routingViaHost: false } },
    undefined,
  ],
  [
    { mtu: 8901, policyAuditConfig: { rateLimit: 77, maxFileSize: 50 } },
    ovn({ mtu: 8901, policyAuditConfig: { rateLimit: 77 } }),
  ],
  [{ mtu: 1400, ipsecConfig: {}, hybridOverlayConfig: {} }, ovn({ ipsecConfig: {}, hybridOverlayConfig: {} })],
])('adoption takes of %j only %j', (settings, adopted) => {
  const { document } = adoptedDocument({ network, operatorNetwork: running(settings) }, { release: '4.20' });
  expect([document.network, document.operatorNetwork]).toEqual([network, adopted]);
});

it.each([
  [512, []],
  [513, ['hazard-host-prefix']],
])('pod ranges with 512 subnets on a cluster of %i nodes give %j', (nodeCount, rules) => {
  expect(plan({ network }, { live: { nodeCount } }).errors.map(({ rule }) => rule)).toEqual(rules);
});
