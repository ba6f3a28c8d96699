import fc from 'fast-check';
import { expect, it } from 'vitest';
import { evaluate, RULES } from '../../src/domain/evaluation/evaluate.ts';
import { impactOf } from '../../src/domain/evaluation/impact.ts';
import { checkAgainstLive } from '../../src/domain/kinds/network/review.ts';
import { networkStatus } from '../../src/domain/kinds/network/status.ts';
import { cluster, DUAL, migration, pod, report, SDN } from './network/documents.ts';
import { TYPICAL } from './typical-documents.ts';

const OPTIONS = { seed: 7, numRuns: 400 };

const BUSY = {
  ...DUAL,
  config: { serviceNodePortRange: '30000-40000', externalIP: { policy: {} } },
  ovn: {
    mtu: 1354,
    ipsecConfig: { mode: 'Full' },
    ipv4: { internalJoinSubnet: '10.4.0.0/16' },
    v6InternalSubnet: 'fd10::/64',
    hybridOverlayConfig: { hybridClusterNetwork: [pod('10.8.0.0/16')] },
  },
  operator: {
    migration: migration(1354, 8854, 9000),
    additionalNetworks: [{ name: 'a', type: 'SimpleMacvlan', simpleMacvlanConfig: { ipamConfig: { type: 'DHCP' } } }],
  },
};
const DOCUMENTS = [
  ...Object.values(TYPICAL),
  cluster(BUSY),
  cluster({ ...SDN, sdn: { mode: 'Subnet' }, operator: { kubeProxyConfig: { proxyArguments: { a: ['b'] } } } }),
  cluster({ network: undefined, ovn: { mtu: 1400 } }),
].map((document) => JSON.parse(JSON.stringify(document)));
const REPORTS = [report(), report(BUSY), { ...TYPICAL.azure, featureSet: '', featureGates: { DualReplica: true } }];

function paths(value) {
  const children = typeof value === 'object' && value !== null ? Object.entries(value) : [];
  return [[], ...children.flatMap(([key, child]) => paths(child).map((path) => [key, ...path]))];
}

function replaced(value, [key, ...rest], replacement) {
  if (key === undefined) return replacement;
  return Object.assign(structuredClone(value), { [key]: replaced(value[key], rest, replacement) });
}

const junk = fc.oneof(
  fc.jsonValue({ maxDepth: 2 }),
  fc.constantFrom(
    null,
    '',
    0,
    -1,
    1.5,
    2 ** 31 - 1,
    1e300,
    [],
    {},
    [null],
    '::/0',
    '0.0.0.0/0',
    '::ffff:0:0/96',
    'constructor',
    { toString: 1 },
  ),
);
const damaged = (samples) =>
  fc.tuple(fc.constantFrom(...samples), fc.array(fc.tuple(fc.nat(), junk), { maxLength: 2 })).map(([sample, edits]) =>
    edits.reduce((value, [pick, replacement]) => {
      const all = paths(value);
      return replaced(value, all[pick % all.length], replacement);
    }, sample),
  );

function frozen(value) {
  if (typeof value === 'object' && value !== null) Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

it('judges any JSON alike twice, without throwing or changing it', () => {
  const document = damaged(DOCUMENTS).map(frozen);
  const live = fc.option(damaged(REPORTS).map(frozen), { nil: undefined });
  fc.assert(
    fc.property(document, document, live, fc.boolean(), (cluster, other, live, ratcheted) => {
      const input = { cluster, previous: ratcheted ? cluster : other, applied: other, live };
      const { verdict, document } = evaluate(input);
      expect(evaluate(input).verdict).toEqual(verdict);
      for (const { rule, layer } of [
        ...verdict.errors,
        ...verdict.warnings,
        ...checkAgainstLive(cluster, live, other),
      ]) {
        expect(RULES[rule].layer).toBe(layer);
      }
      expect(!!verdict.rendered).toBe(verdict.errors.every(({ layer }) => layer === 'change' || layer === 'hazard'));
      if (!verdict.rendered) return;
      const rendition = { document, rendered: verdict.rendered };
      const earlier = evaluate({ cluster: other, previous: other });
      const before = earlier.verdict.rendered && { document: earlier.document, rendered: earlier.verdict.rendered };
      const { effect, reboot } = impactOf(before, rendition, live);
      expect(reboot).toBe(effect === 'nodes-reboot');
      expect(networkStatus(verdict.rendered.operatorNetwork, live)).not.toBeUndefined();
    }),
    OPTIONS,
  );
});

it('accepts an accepted document again, with no impact', () => {
  fc.assert(
    fc.property(damaged(DOCUMENTS), (cluster) => {
      const { verdict, document } = evaluate({ cluster });
      if (!verdict.valid) return;
      const again = evaluate({ cluster, previous: document }).verdict;
      expect(again).toMatchObject({ valid: true, rendered: verdict.rendered });
      const rendition = { document, rendered: verdict.rendered };
      expect(impactOf(rendition, rendition).reasons).toEqual([]);
    }),
    OPTIONS,
  );
});
