import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { findEvent, insertAudit, numberEvents } from '../../src/store/audit.ts';
import { pruneContents } from '../../src/store/contents.ts';
import { migrate } from '../../src/store/migrate.ts';
import { packFields } from '../../src/store/packing.ts';
import { openPostgres } from '../../src/store/postgres.ts';
import { compile } from '../support/compile.ts';
import { azure, HEALTHY } from '../support/documents.ts';
import { requester, startHub } from '../support/hub.ts';
import { configMap } from '../support/objects.ts';
import { query, startPostgres } from '../support/postgres.ts';
import { releasedSource } from '../support/released.ts';
import { describeWith } from '../support/suite.ts';

/** Comments in INI, since a diff hides free text. */
const large = (word) => `[global]\n${`# ${word} "é😀" \\ \t\u0001\n`.repeat(2000)}`;
const sha = (text) => createHash('sha256').update(text).digest('hex');
const config = JSON.stringify({ cloud: 'AzurePublicCloud', tags: 'team=a,'.repeat(3000) });
const holding = (data) => azure('', { cloudConfig: { data: { config, ...data } } });
const EVENT = { actor: 'a', action: 'a', kind: 'cluster', name: 'a', kept: true, detail: {} };
const READS = ['', '/effective', '/bundle', '/cloud.conf', '/revisions/1'];

describeWith(['postgres'], 'equal things', () => {
  let postgres;
  let url;
  beforeAll(async () => {
    postgres = await startPostgres();
  });
  afterAll(() => postgres?.stop());

  const copiesOf = async (text) => (await query(url, 'select from contents where text = $1', [text])).length;
  async function longestRow(table) {
    return (await query(url, `select max(octet_length(t::text)) as bytes from ${table} t`))[0].bytes;
  }
  async function prune() {
    const store = openPostgres(url, 1);
    // What a pruned value held goes in the next round.
    for (let round = 0; round < 8; round++) await store.transaction(pruneContents);
    await store.close();
  }

  test('are stored once, come back whole, and go with the last row that holds them', async () => {
    url = await postgres.createDatabase();
    const hub = await startHub({ DATABASE_URL: url });
    const dataOf = async (name) => (await hub.api('GET', `/v1/clusters/${name}`)).cloudConfig.data;
    const data = { notes: large('one'), lookalike: `fleetconf:large:${sha(large('one'))}` };
    await Promise.all(['a', 'b', 'c'].map((name) => hub.api('PUT', `/v1/clusters/${name}`, holding(data))));
    await hub.api('PATCH', '/v1/clusters/a', { cloudConfig: { data: { notes: large('two') } } });
    expect([await copiesOf(large('one')), await copiesOf(large('two'))]).toEqual([1, 1]);
    expect(Math.max(await longestRow('revisions'), await longestRow('audit'))).toBeLessThan(16_384);
    expect(await dataOf('b')).toEqual({ config, ...data });
    expect(await hub.api('PUT', '/v1/clusters/b', holding(data))).toMatchObject({ changed: false });

    await prune();
    await hub.api('POST', '/v1/clusters/a/rollback', { revision: 1 });
    expect(await dataOf('a')).toEqual({ config, ...data });

    await hub.api('DELETE', '/v1/clusters/a');
    await prune();
    const { items } = await hub.api('GET', '/v1/audit?name=a');
    const { id } = items.find(({ revision }) => revision === 2);
    const path = 'cloudConfig.data.notes';
    const { diff } = await hub.api('GET', `/v1/audit/${id}`);
    expect(diff).toContainEqual({ path, before: large('one'), after: large('two') });

    await query(url, 'delete from audit');
    await prune();
    expect([await copiesOf(large('one')), await copiesOf(large('two'))]).toEqual([1, 0]);
    expect(await dataOf('c')).toEqual({ config, ...data });
    await hub.stop();
  });

  test.each(['0.1.0', '0.2.0'])('that release %s stored keep their bytes and ETags', async (release) => {
    url = await postgres.createDatabase();
    const old = await startHub(
      { DATABASE_URL: url },
      { nodeArguments: [await compile(await releasedSource(release))] },
    );
    const request = requester(old.url, old.token);
    const documents = {
      a: holding({ notes: large('one') }),
      b: holding({ notes: large('one'), longer: `"${large('one')}` }),
      lookalike: holding({ notes: large('one'), lookalike: `fleetconf:large:${sha(large('one'))}` }),
      small: azure(),
    };
    const [answers, etags] = [{}, {}];
    for (const [name, document] of Object.entries(documents)) {
      expect((await request('PUT', `/v1/clusters/${name}`, document)).status).toBe(201);
      for (const path of READS.map((tail) => `/v1/clusters/${name}${tail}`)) {
        const { body, headers } = await request('GET', path);
        [answers[path], etags[path]] = [body, headers.get('etag')];
      }
    }

    await old.stop();
    const hub = await startHub({ DATABASE_URL: url });
    expect(await copiesOf(large('one'))).toBe(1);
    const packed = await query(
      url,
      'select cluster from revisions where uses is not null and octet_length(concat(document, rendered)) < 16384 order by 1',
    );
    expect(packed.map(({ cluster }) => cluster)).toEqual(['a', 'b', ...(release === '0.1.0' ? [] : ['lookalike'])]);
    const [weights] = await query(url, `select bytes, document_bytes from revisions where cluster = 'a'`);
    expect(weights.document_bytes).toBeGreaterThan(large('one').length);
    expect(weights.bytes).toBeGreaterThan(2 * large('one').length);
    await prune();
    for (const [path, answer] of Object.entries(answers)) {
      const given = await hub.api('GET', path);
      expect({ [path]: given }).toMatchObject({ [path]: answer });
      if (!path.endsWith('/bundle')) continue;
      expect(JSON.stringify(given.objects)).toBe(JSON.stringify(answer.objects));
      expect((await hub.request('GET', path, undefined, { headers: { 'if-none-match': etags[path] } })).status).toBe(
        304,
      );
    }
    for (const [name, document] of Object.entries(documents)) {
      expect(await hub.api('PUT', `/v1/clusters/${name}`, document)).toMatchObject({ changed: false });
    }
    await hub.api('PATCH', '/v1/clusters/b', { cloudConfig: { data: { notes: large('two') } } });
    await hub.api('POST', '/v1/clusters/b/rollback', { revision: 1 });
    expect(await hub.api('GET', '/v1/clusters/b/bundle')).toMatchObject({
      digest: answers['/v1/clusters/b/bundle'].digest,
    });
    await hub.stop();
  });

  test("a profile's objects and the agents' reports take the same rows however many clusters have them", async () => {
    url = await postgres.createDatabase();
    let hub = await startHub({ DATABASE_URL: url });
    const objectsOf = (edit) =>
      Array.from({ length: 20 }, (_, i) => configMap(`m${10 + i}`, { z: `${i || edit} `.repeat(100), a: 'last' }));
    const featureGates = Object.fromEntries(Array.from({ length: 100 }, (_, i) => [`SomeFeatureGate${i}`, true]));
    const count = async () => (await query(url, 'select from contents')).length;
    const served = async (name) =>
      (await hub.api('GET', `/v1/clusters/${name}/bundle`)).objects.filter(
        ({ metadata }) => metadata.namespace === 'apps',
      );
    async function join(name) {
      await hub.api('PUT', `/v1/clusters/${name}`, azure(JSON.stringify({ location: name })));
      const report = { appliedRevision: 1, conditions: HEALTHY };
      await hub.api('PUT', `/v1/clusters/${name}/status`, {
        ...report,
        observed: { featureGates, nodeCount: name.length },
      });
      await hub.api('PUT', `/v1/clusters/${name}/status`, report);
    }
    const put = (objects) => hub.api('PUT', '/v1/profiles/p', { selector: '', config: { objects } });
    await put(objectsOf('one'));
    await join('a');
    const [first, rows] = [JSON.stringify(await served('a')), await count()];
    await Promise.all(['bb', 'ccc', 'dddd'].map(join));
    expect(await count()).toBe(rows);

    await put(objectsOf('two'));
    expect((await count()) - rows).toBeLessThan(8);
    await hub.api('POST', '/v1/profiles/p/rollback', {});
    // A hub that has read none of it yet finds all that pruning has left.
    await hub.stop();
    await query(url, 'delete from audit');
    await prune();
    hub = await startHub({ DATABASE_URL: url });
    expect(JSON.stringify(await served('dddd'))).toBe(first);
    expect((await hub.api('GET', '/v1/profiles/p/revisions/2')).spec.config.objects).toEqual(objectsOf('two'));
    expect((await hub.api('GET', '/v1/clusters/bb/status')).observed).toEqual({ featureGates, nodeCount: 2 });
    await hub.stop();

    await query(url, 'truncate clusters, audit, profiles cascade');
    await prune();
    expect(await count()).toBe(0);
  });

  test('a text that spells the stored form of an object does not stand in for it', async () => {
    url = await postgres.createDatabase();
    const store = openPostgres(url, 1);
    await migrate(store);
    const object = { long: large('held'), b: 'b'.repeat(600), c: 'c'.repeat(600) };
    const written = [{ text: packFields({ object }).uses[0].text }, { object }];
    for (const diffs of written) await store.transaction((tx) => insertAudit(tx, [{ ...EVENT, diffs }]));
    await store.transaction((tx) => numberEvents(tx, 2));
    await prune();
    for (const [i, diffs] of written.entries()) expect((await findEvent(store.db, i + 1, {})).diffs).toEqual(diffs);
    await store.close();
  });

  test('any JSON comes back byte for byte, also after pruning', async () => {
    url = await postgres.createDatabase();
    const store = openPostgres(url, 1);
    await migrate(store);
    const text = fc.oneof(
      fc.string({ unit: 'grapheme' }),
      fc.constantFrom('x'.repeat(600), '["é"]'.repeat(300), 'fleetconf:large:', 'fleetconf:large:entries:0'),
    );
    const key = fc.constantFrom('z', 'a', '1', 'objects', 'names', '__proto__', 'fleetconf:large:0');
    const { fields } = fc.letrec((tie) => ({
      value: fc.oneof({ maxDepth: 3 }, text, fc.constantFrom(null, 0), tie('list'), tie('fields')),
      list: fc.array(fc.oneof({ maxDepth: 3 }, text, tie('value'), tie('manifest')), { maxLength: 5 }),
      manifest: fc.tuple(key, tie('value')).map(([name, data]) => configMap(name, data)),
      fields: fc.array(fc.tuple(key, tie('value')), { maxLength: 4 }).map(Object.fromEntries),
    }));
    const written = fc.sample(fields, { seed: 3, numRuns: 300 });
    await store.transaction(async (tx) => {
      await insertAudit(
        tx,
        written.map((diffs) => ({ ...EVENT, diffs })),
      );
      await numberEvents(tx, written.length);
    });
    await prune();
    expect((await query(url, 'select from contents where uses is not null')).length).toBeGreaterThan(20);
    for (const [i, diffs] of written.entries())
      expect(JSON.stringify((await findEvent(store.db, i + 1, {})).diffs)).toBe(JSON.stringify(diffs));
    await store.close();
  });
});
