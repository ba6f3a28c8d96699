import { describe, expect, it } from 'vitest';
import { checkAgainstLive } from '../../../src/domain/kinds/network/review.ts';
import { CLEAN, cluster, DUAL, judge, migration, on, pod, refused, report, SERVICES, warned } from './documents.ts';

const agentSays = (...args) => checkAgainstLive(...args).map(({ rule }) => rule);
const WIDER = { pods: [pod('10.128.0.0/13')] };
const JUMBO = { operator: { migration: migration(1400, 8900, 9000) } };

describe('the hub and the agent agree', () => {
  it.each([
    [[], {}, {}],
    [[], {}, WIDER],
    [['change-expand'], WIDER, {}],
    [[], {}, { ovn: { mtu: 1400 } }],
    [['change-mtu'], {}, { ovn: { mtu: 1300 } }],
    [['change-mtu'], {}, { network: undefined, ovn: { mtu: 1300 } }],
    [[], {}, JUMBO],
    [['change-mtu-finish'], JUMBO, { operator: {} }],
    [[], JUMBO, {}],
    [[], JUMBO, { ovn: { mtu: 8900 } }],
    [['hazard-migration-bypass'], JUMBO, { ...JUMBO, ...WIDER }],
    [[], JUMBO, { ...JUMBO, ...WIDER, waive: ['hazard-migration-bypass'] }],
    [[], { ovn: { genevePort: 6082 } }, { ovn: {} }],
    [['change-geneve-port'], { ovn: { genevePort: 6082 } }, { ovn: { genevePort: 6081 } }],
    [['ovn-subnet-overlap'], { ovn: { v4InternalSubnet: '10.132.0.0/16' } }, WIDER],
    [['ovn-subnet-family'], { ...DUAL, ovn: { v6InternalSubnet: 'fd10::/64' } }, {}],
    [['change-dual-platform'], { infrastructure: on('KubeVirt') }, { ...DUAL, infrastructure: undefined }],
    [
      ['change-node-ports'],
      { config: { serviceNodePortRange: '20000-40000' } },
      { config: { serviceNodePortRange: '30000-40000' } },
    ],
    [['change-copied-field'], {}, { network: undefined, operator: { clusterNetwork: WIDER.pods } }],
    [[], {}, { network: undefined, operator: { serviceNetwork: [SERVICES] } }],
  ])('on %j for a cluster with %j and a document with %j', (rules, running, wanted) => {
    expect(judge(cluster(wanted), { live: report(running) }).errors).toEqual(rules);
    expect(agentSays(cluster(wanted), report(running))).toEqual(rules);
  });
});

it('starts no migration on a hosted cluster, which the hub may have served before the first report', () => {
  const hosted = (running) => ({
    ...report(running),
    infrastructure: { status: { controlPlaneTopology: 'External' } },
  });
  expect(agentSays(cluster(JUMBO), hosted({}))).toEqual(['hosted-migration']);
  expect(agentSays(cluster(JUMBO), hosted(JUMBO))).toEqual([]);
  expect(agentSays(cluster(), hosted(JUMBO))).toEqual([]);
});

it("goes by the operator's applied record, not by an object that it refused", () => {
  const moved = { services: ['172.31.0.0/16'] };
  const live = { ...report(moved), appliedOperatorNetwork: report().appliedOperatorNetwork };
  expect(agentSays(cluster(), live)).toEqual([]);
  expect(agentSays(cluster(moved), live)).toEqual(['change-service']);
});

it('only warns of a fault that the cluster has in a field which the document leaves alone', () => {
  const live = report();
  const spec = {
    ...live.operatorNetwork.spec,
    kubeProxyConfig: { iptablesSyncPeriod: '5s' },
    disableMultiNetwork: true,
  };
  live.operatorNetwork = { spec };
  expect(judge(cluster(WIDER), { live })).toEqual(warned('proxy-ovn', 'proxy-unknown', 'change-multus'));
  expect(agentSays(cluster(WIDER), live)).toEqual([]);
});

it('leaves alone a migration that someone else started', () => {
  const document = cluster({ operator: { logLevel: 'Debug' } });
  expect(judge(document, { live: report(JUMBO), previous: document })).toEqual(CLEAN);
  expect(agentSays(document, report(JUMBO), document)).toEqual([]);
});

it("takes the MTU from the Network's status where nothing else has it", () => {
  const live = { network: { ...cluster().network, status: { clusterNetworkMTU: 8901 } } };
  expect(judge(cluster({ ovn: { mtu: 1400 } }), { live })).toEqual(refused('change-mtu'));
  expect(judge(cluster({ ovn: { mtu: 8901, genevePort: 6082 } }), { live })).toEqual(CLEAN);
});

it('refuses a transport that the cluster was not installed with', () => {
  expect(agentSays(cluster({ ovn: { transport: 'NoOverlay' } }), report())).toEqual(['change-transport']);
});

it('has nothing to compare in a cluster without Networks', () => {
  expect(agentSays(cluster({ ovn: { genevePort: 6082 } }), {}, cluster())).toEqual([]);
});
