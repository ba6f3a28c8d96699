import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { planDocument, validate } from '../../src/domain/changes/document.ts';
import { evaluate } from '../../src/domain/evaluation/evaluate.ts';
import { embeddingFault } from '../../src/domain/nodes/files.ts';
import { ROOT_CA } from '../support/certificates.ts';

const release = '4.20';
const cloudConfig = { name: 'cloud-provider-config', key: 'config' };
const rules = (findings) => findings.map(({ rule }) => rule).filter((rule) => rule !== 'schema-unavailable');
const effectOf = (previous, cluster) => validate({ previous, cluster }).impact?.effect;

function impactOn(live, previous, own) {
  const { document, verdict } = evaluate({ cluster: previous, live });
  const from = previous.mode === 'observe' ? undefined : { document, rendered: verdict.rendered };
  return planDocument({ own, errors: [] }, { previous, live, from }).accepted?.impact;
}

describe('a file that the machine config operator cannot render', () => {
  it.each([
    [' a\nb\n', 'indentation'],
    ['\n\n  a\n b\n', 'indentation'],
    ['  \na\n', 'indentation'],
    [' a\r\nb\r\n', 'indentation'],
    [' a\n# comment\n b\n', 'indentation'],
    ['a\nb\n', undefined],
    ['\na\n\tb\n  c\n', undefined],
    ['  a\n\n   b\n  c\n', undefined],
    [' a\n# comment\n', undefined],
    ['a\r\nb\r\n', undefined],
  ])('finds in %j the fault %s, as a YAML parser does', (text, sort) => {
    expect(embeddingFault(text)?.sort).toBe(sort);
    const render = () => parse(`contents:\n  inline: |-\n${text.replace(/^(?<!\r)/gm, '    ')}\n`);
    if (sort) expect(render).toThrow();
    else expect(render().contents.inline).toContain('a');
  });

  it.each([
    ['\ta\n', 'indentation'],
    ['\n \ta\n', 'indentation'],
    ['a\n# \x1b[0m\n', 'character'],
    ['a\x7f', 'character'],
    ['a\x9b', 'character'],
    ['a\uffff', 'character'],
    ['a\rb\r', 'line-break'],
    ['a\u2028b', 'line-break'],
    ['\ufeffa # é 🙂\n', undefined],
    ['', undefined],
  ])('finds in %j the fault %s', (text, sort) => expect(embeddingFault(text)?.sort).toBe(sort));

  const named = (name) => ({ proxy: { spec: { trustedCA: { name } } } });
  const bundle = (start) => ({ 'ca-bundle.crt': `${start}# Ours\n${ROOT_CA}` });
  const configMap = (name, start, namespace = 'openshift-config') => ({
    objects: [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace }, data: bundle(start) }],
  });
  const gcp = (start) => ({
    infrastructure: { spec: { cloudConfig }, status: { platformStatus: { type: 'GCP' } } },
    cloudConfig: { data: { config: `${start}[global]\nproject-id = p\n` } },
  });

  it.each([
    ['cloud.conf', gcp],
    ['trustBundle', (start) => ({ ...named('ca'), trustBundle: { data: bundle(start) } })],
    ["the installer's bundle in objects", (start) => configMap('user-ca-bundle', start)],
    ['the named bundle in objects', (start) => ({ ...named('ca'), ...configMap('ca', start) })],
  ])('is refused as %s, unless it was already there', (_, parts) => {
    const [sound, broken] = ['', ' '].map((start) => ({ release, ...parts(start) }));
    expect(validate({ cluster: sound }).errors).toEqual([]);
    expect(rules(validate({ cluster: broken, previous: sound }).errors)).toEqual(['hazard-unrenderable']);
    const later = validate({ cluster: { ...broken, labels: { env: 'prod' } }, previous: broken });
    expect([later.errors, rules(later.warnings)]).toEqual([[], ['hazard-unrenderable']]);
    expect(validate({ cluster: { release, ...parts('#\x1b') }, previous: broken }).valid).toBe(false);
  });

  it('is no fault in a ConfigMap that no node gets', () => {
    expect(validate({ cluster: configMap('user-ca-bundle', ' ', 'apps') }).errors).toEqual([]);
  });
});

describe('what the document alone does not show', () => {
  const serviceEndpoints = [{ name: 'ec2', url: 'https://ec2.example.com' }];
  const aws = (spec, more = {}) => ({
    release,
    infrastructure: {
      spec: { cloudConfig, platformSpec: { type: 'AWS', aws: spec } },
      status: { platformStatus: { type: 'AWS', aws: { region: 'eu-west-1', serviceEndpoints } } },
    },
    ...more,
  });

  it.each([{}, { cloudConfig: { data: { config: '[Global]\n' } } }])(
    'reboots for AWS endpoints that leave the spec while the status shows them, beside %j',
    (more) => {
      expect(effectOf(aws({ serviceEndpoints }, more), aws({}, more))).toBe('nodes-reboot');
      expect(effectOf(aws({}, more), aws({}, more))).toBe('none');
      const live = {
        ...aws({ serviceEndpoints }, more),
        original: { infrastructure: { spec: aws({}).infrastructure.spec } },
      };
      expect(impactOn(live, { ...aws({}, more), mode: 'observe' }, aws({}, more)).effect).toBe('nodes-reboot');
      const untouched = { ...live, original: undefined };
      expect(impactOn(untouched, { ...aws({}, more), mode: 'observe' }, aws({}, more)).effect).toBe('none');
    },
  );

  it.each([
    ['user-ca-bundle', 'ours', 'pods-restart'],
    ['ours', 'user-ca-bundle', 'pods-restart'],
    ['ours', 'theirs', 'none'],
  ])('counts moving the same certificates from %s to %s as %s', (from, to, effect) => {
    const [was, is] = [from, to].map((name) => ({
      proxy: { spec: { trustedCA: { name } } },
      trustBundle: { data: { 'ca-bundle.crt': ROOT_CA } },
    }));
    expect(effectOf(was, is)).toBe(effect);
  });

  it('takes a machine network for part of noProxy only where the status proves it', () => {
    const [without, listed] = ['.example.com', '.example.com,10.9.0.0/24'].map((noProxy) => ({
      addressing: { machineNetwork: ['10.9.0.0/24'] },
      proxy: { spec: { httpProxy: 'http://proxy.example.com', noProxy } },
    }));
    const status = { noProxy: '.cluster.local,.example.com,.svc,10.9.0.0/24,127.0.0.1,localhost' };
    const reporting = ({ proxy }) => ({ proxy: { ...proxy, status } });
    expect([effectOf(listed, without), effectOf(without, listed)]).toEqual(['nodes-reboot', 'nodes-reboot']);
    expect(impactOn(reporting(listed), listed, without).effect).toBe('nodes-reboot');
    expect(impactOn(reporting(without), without, listed).effect).toBe('none');
  });
});

describe('a failure domain', () => {
  const server = 'vcenter.example.com';
  const domain = (name, datastore = 'one') => ({
    name,
    region: 'east',
    zone: name,
    server,
    topology: {
      datacenter: 'dc',
      computeCluster: '/dc/host/c',
      datastore: `/dc/datastore/${datastore}`,
      networks: ['n'],
    },
  });
  const vSphere = (...failureDomains) => ({
    release,
    infrastructure: {
      spec: {
        platformSpec: { type: 'VSphere', vsphere: { vcenters: [{ server, datacenters: ['dc'] }], failureDomains } },
      },
      status: { platformStatus: { type: 'VSphere' } },
    },
  });
  const [a, b] = [domain('a'), domain('b')];
  const running = vSphere(a, b);

  it.each([
    ['an edit', [domain('a', 'two'), b], undefined, true],
    ['an edit', [domain('a', 'two'), b], ['a'], true],
    ['an edit', [domain('a', 'two'), b], ['b'], false],
    ['an edit', [domain('a', 'two'), b], [], false],
    ['a removal', [b], undefined, true],
    ['a removal', [b], ['b'], false],
    ['another order', [b, a], undefined, false],
    ['an addition', [a, b, domain('c')], undefined, false],
    ['an addition', [a, b, domain('c')], ['c'], true],
  ])('%s to %j, where the set uses %j, replaces machines: %s', (_, domains, controlPlaneDomains, replaces) => {
    const live = { ...running, controlPlaneDomains, pools: { master: 3, worker: 9 } };
    for (const previous of [running, ...(domains.length > 1 ? [{ mode: 'observe' }] : [])]) {
      const { reboot, pools } = impactOn(live, previous, vSphere(...domains));
      expect(reboot).toBe(replaces);
      expect(pools).toEqual(replaces ? [{ name: 'master', effect: 'nodes-reboot', nodes: 3 }] : undefined);
    }
  });

  it('stays when it leaves the document, if the agent found it as it is', () => {
    const live = { ...running, controlPlaneDomains: ['a'], original: { infrastructure: running.infrastructure } };
    expect(impactOn(live, running, vSphere(b)).reboot).toBe(false);
  });

  it('may be any that the cluster has, where neither a report nor a revision lists them', () => {
    expect(effectOf(vSphere(), running)).toBe('nodes-reboot');
  });
});

describe('upgrades', () => {
  it.each([
    ['4.18.3', '4.20.1', '4.20', []],
    ['4.20', '4.20.9', '4.20', []],
    ['4.21', '4.20.1', '4.21', ['live-target']],
  ])('checks a document of %s on a cluster of %s as %s', (stated, running, checked, warnings) => {
    const { verdict, target, document } = evaluate({ cluster: { release: stated }, live: { release: running } });
    expect([target.release, rules(verdict.warnings), document.release]).toEqual([checked, warnings, stated]);
  });

  it('still refuses a release that never was', () => {
    expect(evaluate({ cluster: { release: '4.2' }, live: { release: '4.20.1' } }).verdict.valid).toBe(false);
  });

  it('refuses a ClusterVersion in objects, and says why', () => {
    const version = { apiVersion: 'config.openshift.io/v1', kind: 'ClusterVersion', metadata: { name: 'version' } };
    const objects = [{ ...version, spec: { desiredUpdate: { version: '4.21.0' } } }];
    expect(validate({ cluster: { release, objects } }).errors).toMatchObject([
      { rule: 'object-reserved', message: expect.stringContaining('would ask for a downgrade') },
    ]);
  });
});
