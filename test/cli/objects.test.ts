import { hash } from 'node:crypto';
import { rootCertificates } from 'node:tls';
import { expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { canonicalText } from '../../src/domain/kinds/api-schemas.ts';
import { onPostgres, useHub } from '../api/world.ts';
import { HEALTHY } from '../support/documents.ts';
import { describeWith } from '../support/suite.ts';
import { chrony, cluster, configMap, inline } from './manifests.ts';
import { useShell } from './shell.ts';

const thing = (effect, size) =>
  `{apiVersion: example.com/v1, kind: Thing, metadata: {name: t, annotations: {fleetconf/effect: ${effect}}}, size: ${size}}`;

describeWith(['postgres'], 'objects, through a hub', () => {
  const sh = useShell();
  const t = useHub(onPostgres({}, sh.startHub));
  const save = (...entries) => sh.write({ 'a.yaml': `name: ${t.id}\nlabels: {test: ${t.id}}\n${cluster(...entries)}` });

  /** A page's text, as an admin sees it. */
  async function page(path) {
    const body = new URLSearchParams({ token: t.hub.token });
    const headers = { origin: t.hub.url };
    const session = await fetch(`${t.hub.url}/ui/sign-in`, { method: 'POST', body, headers, redirect: 'manual' });
    const cookie = session.headers
      .getSetCookie()
      .map((each) => each.split(';')[0])
      .join('; ');
    const html = await (await fetch(`${t.hub.url}/ui/${path}`, { headers: { cookie } })).text();
    return html.replaceAll('<wbr/>', '').replace(/(?:<[^>]*>|\s)+/g, ' ');
  }

  it('shows a changed file as its lines, and the pools that get it', async () => {
    save('m');
    sh.write({ 'm/c.yaml': chrony() });
    await sh.ok('apply . --yes');
    sh.write({ 'm/c.yaml': chrony('b.example.com') });
    const text = await sh.ok('diff .').catch(({ message }) => message);
    expect(text).toContain('  - server a.example.com iburst\n  + server b.example.com iburst\n    makestep 1.0 3\n');
    expect(text).toContain('  pool worker: nodes-reboot\n');
    const markdown = await sh.ok('plan . -o markdown');
    expect(markdown).toContain('1 cluster to change, 1 to reboot');
    expect(markdown).toContain('**Pools**\n\n- `worker`: nodes-reboot\n');
    expect(markdown).toContain('\n-server a.example.com iburst\n+server b.example.com iburst\n');
    const shown = await page(`plans/${(await sh.json('plan .')).id}`);
    expect(shown).toContain('Pool worker: nodes reboot');
    expect(shown).toContain('+ server b.example.com iburst');
    expect(await page(`clusters/${t.id}/fields`)).toContain(
      'objects[MachineConfig/99-chrony].spec.config.ignition.version 3.2.0 own document',
    );
  });

  it('says in a pull request which clusters delete an object, and which keep it', async () => {
    await t.profile({ config: { objects: [JSON.parse(configMap('c', { a: '1' }))] } });
    for (const origin of ['created', 'found']) {
      await t.member(origin, { release: '4.20' });
      const [{ metadata }] = (await t.bundle(origin)).objects;
      await t.report(origin, HEALTHY, {
        observed: { managedObjects: { [`ConfigMap/${metadata.namespace}/c`]: { origin } } },
      });
    }
    sh.write({ 'p.yaml': JSON.stringify({ name: `${t.id}-p`, selector: `test=${t.id}`, config: {} }) });
    const markdown = await sh.ok('plan p.yaml -o markdown');
    expect(markdown).toMatch(new RegExp(`It is deleted.*${t.id}-created`));
    expect(markdown).toMatch(new RegExp(`stays as it is.*${t.id}-found`));
  });

  it('shows a rotated certificate as its subject and expiry', async () => {
    const [kept, old, next] = rootCertificates;
    const bundle = (pem) => sh.write({ 'ca.yaml': configMap('ca', { 'ca.crt': `${kept}\n${pem}\n` }) });
    save('ca.yaml');
    bundle(old);
    await sh.ok('apply . --yes');
    bundle(next);
    const { id } = await sh.json('plan .');
    for (const text of [await sh.ok('plan .'), await sh.ok('plan . -o markdown'), await page(`plans/${id}`)]) {
      expect(text).toMatch(/\+ ?Certificate .*CN=.*, expires \d{4}-\d\d-\d\d/);
      expect(text).not.toContain('BEGIN CERTIFICATE');
    }
  });

  it('names only the profile whose object changed, where a cluster cannot roll that back', async () => {
    const put = (suffix, data) => t.profile({ config: { objects: [JSON.parse(configMap(suffix, data))] } }, { suffix });
    await put('p', { a: '1' });
    await put('q', { a: '1' });
    await t.member('a', { release: '4.20' });
    await put('q', { a: '2' });
    const { err } = await sh.run(`rollback ${t.id}-a`);
    expect(err).toContain(`fleetconf rollback profile/${t.id}-q`);
    expect(err).not.toContain(`profile/${t.id}-p`);
  });

  it('reads an octal mode in a YAML body', async () => {
    await t.api('PUT', t.path, cluster() + inline(chrony()), { headers: { 'content-type': 'application/yaml' } });
    expect((await t.api('GET', t.path)).objects[0].spec.config.storage.files[0].mode).toBe(420);
  });

  it("places the hub's refusal in the manifest that a profile names", async () => {
    await t.member('a', { release: '4.20' });
    sh.write({
      'p.yaml': { kind: 'Profile', name: t.id, selector: `test=${t.id}`, config: { objects: ['m.yaml'] } },
      'm.yaml': chrony().replace('0644', '"0644"'),
    });
    expect((await sh.run('apply p.yaml --yes')).err).toMatch(/^m.yaml:15:11: error: /m);
  });

  it.each([
    ['nodes-drain', 'drain', 'Drains nodes', 'Drains the nodes of'],
    ['nodes-network', 'change host networks', 'Changes host networks', 'Changes the host networks of'],
  ])('asks before %s, and does not call it a reboot', async (effect, verb, title, fact) => {
    save(thing(effect, 1));
    await sh.ok('apply a.yaml --yes');
    save(thing(effect, 2));
    const [text, markdown] = [await sh.ok('plan a.yaml'), await sh.ok('plan a.yaml -o markdown')];
    const shown = await page(`plans/${(await sh.json('plan a.yaml')).id}`);
    expect(text).toContain(`1 cluster affected, 1 will ${verb}\n`);
    expect(markdown).toContain(`1 to ${verb}, 0 irreversible\n\n**${title}:** 1 cluster`);
    expect(shown).toContain(`${fact} 1 cluster`);
    expect(text + markdown + shown + (await page('plans'))).not.toMatch(/reboot/i);

    const [unasked, refused] = [await sh.run('apply a.yaml'), await sh.run('apply a.yaml --yes --allow none')];
    expect(unasked.err).toContain(title.toLowerCase());
    expect(refused.err).toContain(`The plan ${title.toLowerCase()}, and --allow lacks reboot`);
    expect((await t.api('GET', t.path)).revision).toBe(1);
    expect(await sh.ok('apply a.yaml --allow reboot')).toContain('configured (revision 2');
  });

  it('shows an object that waits, and paused pools', async () => {
    await t.member('a', { release: '4.20' });
    const waiting = { apiVersion: 'example.com/v1', kind: 'Thing', name: 't', state: 'Waiting', message: 'No CRD yet' };
    await t.report('a', [...HEALTHY, { type: 'PoolsPaused', status: 'True', reason: 'Writing' }], {
      objects: [waiting],
    });
    const described = await sh.ok(`describe cluster ${t.id}-a`);
    expect(described).toMatch(/Thing.example.com +t +Waiting +No CRD yet/);
    expect(described).toMatch(/PoolsPaused +True/);
    expect(await page(`clusters/${t.id}-a`)).toContain('Waiting Thing t No CRD yet');
  });

  it('saves the reported schemas for --crds', async () => {
    await t.api('PUT', t.path, { release: '4.20' });
    const none = await sh.run(`schemas ${t.id}`);
    expect(none).toMatchObject({ code: 1, out: '', err: expect.stringContaining(`fleetconf enroll ${t.id}`) });
    const parts = {
      apis: { 'example.com/v1': { Thing: { resource: 'things' } } },
      'example.com/v1/Thing': { type: 'object', properties: { size: { type: 'integer' } } },
    };
    const digest = hash('sha256', canonicalText(parts));
    await t.api('PUT', `${t.path}/schemas`, { digest, parts });
    expect(await t.api('GET', `${t.path}/schemas`, undefined, await t.as('viewer'))).toEqual({ digest, parts });

    sh.write({ 'schemas.json': await sh.ok(`schemas ${t.id}`) });
    save(thing('none', 'big'), '{apiVersion: example.com/v1, kind: Other, metadata: {name: o}}');
    const [{ errors }] = JSON.parse((await sh.run('validate a.yaml --crds schemas.json -o json')).out).items;
    expect(errors).toMatchObject([{ rule: 'schema-type', path: 'objects[Thing.example.com/t].size' }]);
  });

  it('grants kinds at enrolment', async () => {
    await t.api('PUT', t.path, { release: '4.20' });
    const manifest = await sh.ok(`enroll ${t.id} --grant MachineConfig,things.example.com --grant Namespace`);
    const { rules } = parseAllDocuments(manifest)
      .map((each) => each.toJS())
      .find(({ kind }) => kind === 'ClusterRole');
    const deletable = rules.filter(({ verbs }) => verbs.includes('delete')).flatMap(({ resources }) => resources);
    expect(deletable).toEqual(['namespaces', 'things', 'machineconfigs']);
    expect((await sh.run(`enroll ${t.id} --grant Thing`)).err).toContain('"Thing" is no kind that fleetconf knows');
  });
});
