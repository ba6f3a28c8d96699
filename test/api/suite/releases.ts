import { hash } from 'node:crypto';
import { expect, test } from 'vitest';
import { canonicalText } from '../../../src/domain/kinds/api-schemas.ts';
import { TYPICAL } from '../../domain/typical-documents.ts';
import { HEALTHY } from '../../support/documents.ts';

const withSpec = (spec) => ({ operatorNetwork: { properties: { spec: { type: 'object', ...spec } } } });
const PARTS = withSpec({
  properties: {
    flux: { type: 'string', pattern: '^v', 'x-kubernetes-validations': [{ rule: "self.matches('[0-9]$')" }] },
  },
});
const digestOf = (parts) => hash('sha256', canonicalText(parts));
const flux = (value) => ({ operatorNetwork: { spec: { flux: value } } });

export function releases(world) {
  const { request, api, pathOf } = world;
  const send = async (suffix, parts, more = { parts }) =>
    (await request('PUT', `${pathOf(suffix)}/schemas`, { digest: digestOf(parts), ...more })).status;
  const observe = (suffix, observed) => world.report(suffix, HEALTHY, { observed });
  const rulesOf = async (suffix, patch) =>
    (await world.hub.request('PATCH', `${pathOf(suffix)}?dryRun=true`, patch)).body.errors?.map(({ rule }) => rule);

  test('schemas judge the cluster that sent them, for as long as it reports them', async () => {
    const observed = { release: '5.1.2', schemaDigest: digestOf(PARTS), ...flux('v1') };
    for (const suffix of ['a', 'b']) {
      await world.member(suffix, { mode: 'observe' });
      await observe(suffix, observed);
    }
    expect([await send('a', PARTS, {}), await send('a', PARTS)]).toEqual([409, 204]);
    // Not through `api`, which holds a reply's document to the built-in schemas.
    await world.hub.api('POST', `${pathOf('a')}/adopt`);
    expect(await world.hub.api('GET', pathOf('a'))).toMatchObject({
      release: '5.1',
      ...flux('v1'),
      status: { release: '5.1' },
    });
    expect(await rulesOf('a', flux('vx'))).toEqual(['schema-format']);
    const { impact } = await world.hub.api('PATCH', `${pathOf('a')}?dryRun=true`, flux('v2'));
    expect(impact.reasons).toContainEqual(
      expect.objectContaining({ effect: 'nodes-reboot', path: 'operatorNetwork.spec.flux' }),
    );

    expect(await rulesOf('b', flux('v2'))).toEqual(['schema-unknown-field']);
    expect(await send('b', PARTS, {})).toBe(204);
    expect(await rulesOf('b', flux('v2'))).toBeUndefined();
    // A later report names none.
    await observe('b', { ...observed, schemaDigest: undefined });
    expect(await rulesOf('b', flux('v2'))).toEqual(['schema-unknown-field']);
  });

  test('schemas are verified and bounded, and kept only while a cluster has them', async () => {
    for (const suffix of ['a', 'b']) await world.member(suffix, {});
    const [first, second, third] = [1, 2, 3].map((n) => withSpec({ maxProperties: n }));
    expect(await send('a', first, { parts: second })).toBe(422);
    expect(await send('a', withSpec({ title: 'x'.repeat(300_000) }))).toBe(422);
    expect([await send('a', first), await send('b', first, {}), await send('a', second)]).toEqual([204, 204, 204]);
    expect([await send('b', first, {}), await send('a', third), await send('b', second, {})]).toEqual([204, 204, 409]);
  });

  test('upgrade-check pages through the clusters in reach', async () => {
    const network = { spec: { ...TYPICAL.network.network.spec, networkType: 'OpenShiftSDN' } };
    await world.member('a', {});
    await observe('a', { release: '4.16.9', network });
    await world.member('b', TYPICAL.aws, { cloud: 'aws' });
    const path = `/v1/upgrade-check?to=4.22&selector=test%3D${world.id}`;
    const page = await api('GET', `${path}&limit=1`);
    expect(page.items).toMatchObject([{ name: `${world.id}-a`, from: '4.16', errors: [{ rule: 'sdn-removed' }] }]);
    const rest = await api('GET', `${path}&cursor=${page.next}`);
    expect(rest).toMatchObject({
      items: [{ from: '4.20', errors: [], diff: [{ path: 'rendered.ccmConf' }], impact: { effect: 'pods-restart' } }],
      next: null,
    });
    expect((await api('GET', path, undefined, await world.as('viewer', 'cloud=aws'))).items).toEqual(rest.items);
    for (const query of ['', '?to=4.2']) expect((await request('GET', `/v1/upgrade-check${query}`)).status).toBe(400);
  });
}
