import { expect, test } from 'vitest';
import { rulesOf } from '../support/documents.ts';
import { describeWith } from '../support/suite.ts';
import { conf, useClockedHub } from './clocked.ts';
import { repositoryHands } from './repository.ts';

describeWith(['postgres'], 'by default a tenth of the fleet reboots at once', () => {
  const t = useClockedHub();
  const { named, cluster, profile, policy, plan, apply, install, prove, steer, freeze } = repositoryHands(t);
  const NAMES = Array.from({ length: 21 }, (_, i) => `c${String(i).padStart(2, '0')}`);
  const fleet = (more = { cloudConfig: undefined }, names = NAMES) => names.map((name) => cluster(name, more));
  const having = async (location, names = NAMES) =>
    (await t.locations(...names)).split(' ').flatMap((each, i) => (each === location ? names[i] : []));

  test.each([
    ["the clusters' own files", () => [...fleet(conf('new')), profile('p', conf('old'))]],
    ['a profile without waves', () => [...fleet(), profile('p', conf('new'))]],
    ['a wave without maxConcurrent', () => [...fleet(), profile('p', conf('new'), { soakSeconds: 0 })]],
  ])('through %s, and the plan says so', async (_, files) => {
    await install([...fleet(), profile('p', conf('old'))]);
    const { waiting, warnings } = await apply(files());
    expect(waiting).toEqual([
      {
        held: 'disruption-limit',
        message: expect.stringMatching(/is 2\. To raise/),
        clusters: NAMES.slice(2).map(named),
      },
    ]);
    expect([rulesOf(warnings), await having('new')]).toEqual([
      expect.arrayContaining(['default-disruption-limit']),
      ['c00', 'c01'],
    ]);
    expect((await t.status('c02')).held).toBe('disruption-limit');
    await prove('c01');
    expect(await having('new')).toEqual(['c00', 'c01', 'c02']);
    await prove('c00', ...NAMES.slice(2));
    expect(await having('new')).toEqual(NAMES);
  });

  test('also in a rollback that waits for no wave', async () => {
    await install([...fleet(), profile('p', conf('old')), policy({ maxDisrupted: 100 })]);
    await apply([...fleet(), profile('p', conf('new'), { soakSeconds: 1000 }), policy({ maxDisrupted: 100 })]);
    await prove(...NAMES);
    await t.api('DELETE', `/v1/policies/${named('policy')}`);
    await steer('abort?rollback=true&allAtOnce=true');
    expect(await having('old')).toHaveLength(2);
  });

  const FOUR = NAMES.slice(0, 4);

  test('a cluster that has never reported is served at once, and takes no place', async () => {
    await apply([...fleet(undefined, FOUR), profile('p', conf('old'))]);
    await prove('c02', 'c03');
    await apply([...fleet(undefined, FOUR), profile('p', conf('new'))]);
    expect(await having('new', FOUR)).toEqual(['c00', 'c01', 'c02']);
  });

  test('a silent cluster waits until it is heard, and one that falls silent keeps its place', async () => {
    await install([...fleet(undefined, FOUR), profile('p', conf('old'))]);
    await t.pass(400);
    await prove('c02');
    await apply([...fleet(undefined, FOUR), profile('p', conf('new'))]);
    expect([await having('new', FOUR), (await t.status('c00')).heldMessage]).toEqual([
      ['c02'],
      expect.stringContaining('silent'),
    ]);
    await t.pass(400);
    await prove('c00');
    expect(await having('new', FOUR)).toEqual(['c02']);
    await prove('c02', 'c00');
    const { token } = await t.api('POST', `${t.pathOf('c03')}/tokens`);
    await t.api('GET', `${t.pathOf('c03')}/bundle`, undefined, { token });
    await expect.poll(() => having('new', FOUR)).toEqual(['c00', 'c02', 'c03']);
  });

  test.each([
    ['revisions', undefined],
    ['moves', { soakSeconds: 0 }],
  ])("a policy's plan counts the %s that it releases", async (_, rollout) => {
    const frozen = policy({ freezes: freeze() });
    await install([...fleet(undefined, FOUR), profile('p', conf('old')), frozen]);
    const files = [...fleet(undefined, FOUR), profile('p', conf('new'), rollout)];
    await apply([...files, frozen]);
    expect((await plan([...files, { ...frozen, maxDisrupted: 3 }])).impact.effect).toBe('none');
    const released = { impact: { effect: 'nodes-reboot' }, clusters: FOUR.map(named) };
    expect(await t.api('DELETE', `/v1/policies/${frozen.name}?dryRun=true`)).toMatchObject({
      ...released,
      rebooting: 4,
    });
    expect(await apply(files)).toMatchObject({
      ...released,
      rebooting: FOUR.map(named),
      waiting: [{ held: 'disruption-limit' }],
    });
    expect(await having('new', FOUR)).toEqual(['c00']);
  });
});
