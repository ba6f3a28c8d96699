import { describe, expect, it } from 'vitest';
import { adoptedDocument } from '../../../src/domain/evaluation/adopt.ts';
import { diffRendered } from '../../../src/domain/evaluation/diff.ts';
import { evaluate } from '../../../src/domain/evaluation/evaluate.ts';
import { impactOf } from '../../../src/domain/evaluation/impact.ts';
import { holdsSecrets, redactDocument, redactRevision } from '../../../src/domain/evaluation/redact.ts';
import { withoutUrlPasswords } from '../../../src/domain/findings/wording.ts';
import { importCluster } from '../../../src/domain/import/import.ts';
import { EXPIRED_CA, ROOT_CA, SECOND_CA } from '../../support/certificates.ts';

const httpProxy = 'http://proxy.example.com:3128';
const trustedCA = { name: 'user-ca-bundle' };
const network = (cidr = '10.128.0.0/14') => ({
  spec: { networkType: 'OVNKubernetes', clusterNetwork: [{ cidr, hostPrefix: 23 }], serviceNetwork: ['172.30.0.0/16'] },
});
const proxied = (spec, more = {}) => ({ release: '4.20', network: network(), proxy: { spec }, ...more });
const bundle = (pem) => ({ data: { 'ca-bundle.crt': pem } });
const trusting = (pem) => proxied({ trustedCA }, { trustBundle: bundle(pem) });

const IN_FORCE = '.cluster.local,.svc,10.128.0.0/14,127.0.0.1,172.30.0.0/16,192.0.2.0/24,api-int.example.com,localhost';
const live = {
  network: network(),
  infrastructure: { status: { apiServerInternalURI: 'https://api-int.example.com:6443' } },
  proxy: { spec: { httpProxy }, status: { httpProxy, noProxy: IN_FORCE } },
};

const verdictOf = (cluster, input = {}) => evaluate({ cluster, ...input }).verdict;
function rulesOf(cluster, input = {}) {
  const { errors, warnings } = verdictOf(cluster, input);
  return [...errors.map(({ rule }) => rule), ...warnings.map(({ rule }) => `warn ${rule}`)];
}
const side = (document, seen?) => ({ document, rendered: verdictOf(document, { live: seen }).rendered });
const impact = (before, after, seen?) => impactOf(before && side(before, seen), side(after, seen), seen);

describe('checks', () => {
  it.each([
    [{ httpProxy, httpsProxy: 'https://u:p%40@[fd00::1]:1/', noProxy: '.a.example,fd00::1,10.0.0.0/8' }, []],
    [{ httpProxy: '', noProxy: '', trustedCA: { name: '' } }, []],
    [{ httpProxy: 'https://proxy' }, ['proxy-url']],
    [{ httpsProxy: 'http://u:p/w@proxy' }, ['proxy-url']],
    [{ httpProxy, readinessEndpoints: ['example.com'] }, ['proxy-url']],
    [{ httpProxy: 'http://u:__REDACTED__@proxy' }, ['proxy-redacted']],
    [{ httpProxy: 'http:proxy:3128' }, ['warn proxy-url-host']],
    [{ httpProxy: 'http://:3128' }, ['warn proxy-url-host']],
    [{ noProxy: '.example.com' }, ['proxy-no-proxy']],
    [{ httpProxy, noProxy: 'a,,b' }, ['proxy-no-proxy']],
    [{ httpProxy, noProxy: 'a, b' }, ['warn proxy-no-proxy-ineffective']],
    [{ httpProxy, noProxy: '300.1.1.1' }, ['warn proxy-no-proxy-ineffective']],
    [{ trustedCA: { name: 'My CA' } }, ['trust-bundle-name']],
  ])('%j gives %j', (spec, rules) => expect(rulesOf(proxied(spec))).toEqual(rules));

  it.each([
    ['two with a comment', `# one\n${ROOT_CA}\n${SECOND_CA}`, []],
    ['Windows line ends', ROOT_CA.replaceAll('\n', '\r\n'), []],
    ['an expired one', ROOT_CA + EXPIRED_CA, ['warn trust-bundle-expired']],
    ['an empty last line', `${ROOT_CA}\n`, ['warn trust-bundle-pem']],
    ['nothing', '', ['trust-bundle-pem']],
    ['a folded one', ROOT_CA.replaceAll('\n', ' '), ['trust-bundle-pem']],
    ['a cut one', ROOT_CA.replace(/\n.*\n/, '\n'), ['trust-bundle-pem']],
    ['a key', `${ROOT_CA}-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n`, ['trust-bundle-pem']],
  ])('a bundle of %s', (_, pem, rules) => expect(rulesOf(trusting(pem))).toEqual(rules));

  it('wants a name of its own for the trust bundle, and writes it before the Proxy', () => {
    expect(rulesOf({ release: '4.20', trustBundle: bundle(ROOT_CA) })).toEqual(['trust-bundle-name']);
    const cloudConfig = { renderTo: { namespace: 'openshift-config', ...trustedCA } };
    expect(rulesOf({ ...trusting(ROOT_CA), cloudConfig })).toEqual(['trust-bundle-name']);
    const { objects } = verdictOf(trusting(ROOT_CA)).rendered;
    expect(objects.map(({ kind }) => kind).slice(-2)).toEqual(['ConfigMap', 'Proxy']);
  });

  it("lays the document over the cluster's Proxy, less what it gives up", () => {
    const own = proxied({ noProxy: 'a.example' });
    expect(verdictOf(own, { live }).rendered.noProxy).toBe(IN_FORCE.replace('api-int', 'a.example,api-int'));
    expect(rulesOf(own, { live, previous: proxied({ httpProxy }) })).toEqual(['proxy-no-proxy']);
    expect(rulesOf(proxied({ trustedCA }), { live })).toEqual(['warn proxy-trusted-ca']);
  });

  it('takes the machine networks from the status, since one added later is not there', () => {
    const addressing = { machineNetwork: ['192.0.2.0/24', '198.51.100.0/24'] };
    expect(verdictOf(proxied({ httpProxy }, { addressing }), { live }).rendered.noProxy).toBe(IN_FORCE);
  });
});

describe('impact', () => {
  const widened = (document) => ({ ...document, network: network('10.128.0.0/13') });
  const plain = { release: '4.20', network: network() };

  it('reboots for a wider pod range behind a proxy, managed or only observed', () => {
    expect(impact(proxied({ httpProxy }), widened(proxied({ httpProxy }))).reboot).toBe(true);
    expect(impact(plain, widened(plain), live).reboot).toBe(true);
    expect(impact(undefined, widened(plain), live).reboot).toBe(true);
    expect(impact(proxied({ httpProxy }), widened(plain)).reboot).toBe(true);
    expect(impact(plain, widened(plain), { ...live, proxy: { spec: {} } }).effect).toBe('pods-restart');
    const direct = proxied({ httpProxy, noProxy: '*' });
    expect(impact(direct, widened(direct)).effect).toBe('pods-restart');
  });

  it.each([
    ['another URL', { httpProxy: 'http://other' }, 'nodes-reboot'],
    ['no URL', { httpProxy: undefined, noProxy: undefined }, 'nodes-reboot'],
    ['a new entry', { noProxy: 'a,b,c' }, 'nodes-reboot'],
    ['another order, and an entry that was implied', { noProxy: 'b,a,localhost' }, 'none'],
    ['a readiness endpoint', { readinessEndpoints: ['http://example.com'] }, 'none'],
    ['a trusted CA', { trustedCA }, 'pods-restart'],
  ])('%s', (_, change, effect) => {
    const spec = { httpProxy, noProxy: 'a,b' };
    expect(impact(proxied(spec), proxied({ ...spec, ...change })).effect).toBe(effect);
  });

  it('is nothing for what the cluster has, and a reboot where that is unknown', () => {
    expect(impact(plain, proxied({ httpProxy }), live).reasons).toEqual([]);
    expect(impact(plain, proxied({ httpProxy })).reboot).toBe(true);
    expect(impact(proxied({ trustedCA }), proxied({ trustedCA, httpProxy: '' })).reboot).toBe(true);
    const moved = proxied({ httpProxy }, { addressing: { machineNetwork: ['198.51.100.0/24'] } });
    expect(impact(proxied({ httpProxy }), moved).reasons).toEqual([]);
  });

  it('reboots for a field that is given up, which returns to its earlier value', () => {
    expect(impact(proxied({ httpProxy: '' }), proxied({}), live).reboot).toBe(true);
  });

  it('reboots nothing for new certificates, or for a Proxy that is let go', () => {
    expect(impact(trusting(ROOT_CA), trusting(SECOND_CA)).effect).toBe('pods-restart');
    expect(impact(proxied({ httpProxy }), plain, live).reasons).toMatchObject([{ effect: 'none', path: 'proxy' }]);
  });
});

describe('a password', () => {
  it.each(['http://u:hunter2@p', 'http://hunter2@p', 'u:hunter2@p:1', 'http://u:a/@ hunter2@p', 'ftp://u:hunter2@p'])(
    'in %s is in no finding and no redacted copy',
    (url) => {
      const pasted = { spec: { httpProxy: url, noProxy: url }, metadata: { annotations: { a: `{"b":"${url}"}` } } };
      const documents = [pasted, url, { spec: { readinessEndpoints: url } }].map((proxy) => ({ proxy }));
      for (const document of documents) {
        expect(holdsSecrets(document)).toBe(true);
        expect(JSON.stringify([verdictOf(document), redactDocument(document, true)])).not.toContain('hunter2');
      }
    },
  );

  it('is in no diff, which still lists the change', () => {
    const [before, after] = ['hunter2', 'hunter3'].map((word) => side(proxied({ httpProxy: `http://u:${word}@p` })));
    const shown = 'http://u:__REDACTED__@p';
    expect(diffRendered(before, after)).toEqual([{ path: 'proxy.spec.httpProxy', before: shown, after: shown }]);
    expect(redactRevision(after, false).rendered.objects.at(-1).spec).toEqual({ httpProxy: shown });
    expect(holdsSecrets(trusting(ROOT_CA))).toBe(false);
  });

  it.each([
    ['parse "http://u:a b/c@p:1": invalid', 'parse "http://u:…@p:1": invalid'],
    ["URL 'u:hunter2@p' is bad", "URL 'u:…@p' is bad"],
    ['Get "https://api:6443/x": denied for a@b', 'Get "https://api:6443/x": denied for a@b'],
  ])('is cut from the message %s', (message, shown) => expect(withoutUrlPasswords(message)).toBe(shown));
});

describe('import and adoption', () => {
  const imported = (...objects) => importCluster(objects.map((object) => ({ text: JSON.stringify(object) })));
  const install = { baseDomain: 'example.com', additionalTrustBundle: ROOT_CA };

  it('reads an install-config as the installer does', () => {
    const { cluster, omitted } = imported({ ...install, proxy: { httpProxy, noProxy: 'a' } });
    expect(cluster).toMatchObject({
      proxy: { spec: { httpProxy, noProxy: 'a', trustedCA } },
      trustBundle: bundle(ROOT_CA),
    });
    expect(omitted).toMatchObject([
      { path: 'baseDomain' },
      { path: '(assumed)', reason: expect.stringContaining('machineNetwork') },
    ]);
    expect(imported({ ...install, additionalTrustBundlePolicy: 'Always' }).cluster.proxy).toEqual({
      spec: { trustedCA },
    });
    expect(imported(install).cluster).not.toHaveProperty('trustBundle');
    expect(imported(install).omitted.at(-1).reason).toContain('no Proxy names');
  });

  it('reads manifests, and leaves a marker that must be filled in for a password', () => {
    const spec = { httpProxy: 'http://u:hunter2@p', trustedCA: { name: 'corp' } };
    const result = imported(
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'corp' }, ...bundle(ROOT_CA) },
      { apiVersion: 'config.openshift.io/v1', kind: 'Proxy', spec, status: spec },
    );
    expect(JSON.stringify(result)).not.toContain('hunter2');
    expect(result.cluster.trustBundle).toEqual(bundle(ROOT_CA));
    expect(rulesOf({ ...result.cluster, release: '4.20' })).toEqual(['proxy-redacted']);
  });

  it('adopts a Proxy only where it says something', () => {
    expect(adoptedDocument(live, {}).document.proxy).toEqual({ spec: { httpProxy } });
    expect(adoptedDocument({ proxy: { spec: { trustedCA: { name: '' } } } }, {}).document).not.toHaveProperty('proxy');
  });
});
