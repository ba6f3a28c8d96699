import { createHash } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { pruneContents } from '../../src/store/contents.ts';
import { openPostgres } from '../../src/store/postgres.ts';
import { compile } from '../support/compile.ts';
import { azure } from '../support/documents.ts';
import { requester, startHub } from '../support/hub.ts';
import { query, startPostgres } from '../support/postgres.ts';
import { releasedSource } from '../support/released.ts';
import { describeWith } from '../support/suite.ts';

/** Comments in INI, since a diff hides free text. */
const large = (word) => `[global]\n${`# ${word} "é😀" \\ \t\u0001\n`.repeat(2000)}`;
const sha = (text) => createHash('sha256').update(text).digest('hex');
const config = JSON.stringify({ cloud: 'AzurePublicCloud', tags: 'team=a,'.repeat(3000) });
const holding = (data) => azure('', { cloudConfig: { data: { config, ...data } } });
const READS = ['', '/effective', '/bundle', '/cloud.conf', '/revisions/1'];

describeWith(['postgres'], 'equal large values', () => {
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
    for (let round = 0; round < 4; round++) await store.transaction(pruneContents);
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

  test('that release 0.1.0 stored are migrated', async () => {
    url = await postgres.createDatabase();
    const old = await startHub({ DATABASE_URL: url }, { nodeArguments: [await compile(await releasedSource())] });
    const request = requester(old.url, old.token);
    const documents = {
      a: holding({ notes: large('one') }),
      b: holding({ notes: large('one'), longer: `"${large('one')}` }),
      lookalike: holding({ notes: large('one'), lookalike: `fleetconf:large:${sha(large('one'))}` }),
      small: azure(),
    };
    const answers = {};
    for (const [name, document] of Object.entries(documents)) {
      expect((await request('PUT', `/v1/clusters/${name}`, document)).status).toBe(201);
      for (const path of READS.map((tail) => `/v1/clusters/${name}${tail}`)) {
        answers[path] = (await request('GET', path)).body;
      }
    }

    await old.stop();
    const hub = await startHub({ DATABASE_URL: url });
    expect(await copiesOf(large('one'))).toBe(1);
    const packed = await query(
      url,
      'select cluster from revisions where uses is not null and octet_length(concat(document, rendered)) < 16384 order by 1',
    );
    expect(packed.map(({ cluster }) => cluster)).toEqual(['a', 'b']);
    for (const [path, answer] of Object.entries(answers)) {
      const given = await hub.api('GET', path);
      expect({ [path]: given }).toMatchObject({ [path]: answer });
      if (path.endsWith('/bundle')) expect(JSON.stringify(given.objects)).toBe(JSON.stringify(answer.objects));
    }
    for (const [name, document] of Object.entries(documents)) {
      expect(await hub.api('PUT', `/v1/clusters/${name}`, document)).toMatchObject({ changed: false });
    }
    await hub.stop();
  });
});
