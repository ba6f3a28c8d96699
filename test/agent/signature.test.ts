import { expect, it } from 'vitest';
import { StatusError } from '../../src/agent/http.ts';
import { readBundle, readDeletion } from '../../src/agent/hub/bundle.ts';
import { Intake } from '../../src/agent/intake.ts';
import { readLocalSettings } from '../../src/agent/settings.ts';
import { readHubSettings } from '../../src/hub/core/settings.ts';
import { signBundle, verifyKeyOf } from '../../src/hub/polls/signer.ts';
import { keyPair } from '../support/keys.ts';

const [old, fresh] = [keyPair(), keyPair()];
const BUNDLE = { protocol: 1, cluster: 'a', uid: 'u', revision: 2, mode: 'enforce', objects: [], waive: ['é'] };
const hubKeys = (text) => readHubSettings({ FLEETCONF_SIGNING_KEY: text }).signingKeys;
const agentWith = (key) => readLocalSettings({ FLEETCONF_CLUSTER: 'a', FLEETCONF_VERIFY_KEY: key });
const sign = async (changes = {}, keys = old.privateKey, at = Date.now()) =>
  JSON.parse(JSON.stringify(await signBundle({ ...BUNDLE, ...changes }, hubKeys(keys), new Date(at))));
const verdict = (bundle, key = old.publicKey) => readBundle(bundle, agentWith(key)).problem?.message ?? 'taken';

it('takes a signed bundle in any key order, with fields of a newer hub', async () => {
  const bundle = await sign({ later: { field: 1 }, absent: undefined });
  expect(verdict(Object.fromEntries(Object.entries(bundle).reverse()))).toBe('taken');
});

it('refuses a bundle in which any field is changed, dropped or added', async () => {
  const bundle = await sign();
  const altered = [
    ...Object.keys(BUNDLE).map((key) => ({ ...bundle, [key]: 7 })),
    { ...bundle, waive: undefined },
    { ...bundle, revertIfCutOff: { afterSeconds: 1 } },
    { ...bundle, signature: { ...bundle.signature, signedAt: new Date(Date.now() + 1000).toISOString() } },
    ...[[], [7, 'AAAA'], 'text'].map((values) => ({ ...bundle, signature: { ...bundle.signature, values } })),
  ];
  for (const one of altered) expect(verdict(one)).toMatch(/altered/);
});

it('refuses one that is unsigned, for another cluster, or from the future', async () => {
  expect(verdict(BUNDLE)).toMatch(/not signed/);
  expect(verdict(await sign({ cluster: 'b' }))).toMatch(/meant for cluster "b"/);
  expect(verdict(await sign({}, old.privateKey, Date.now() + 2 * 3_600_000))).toMatch(/clocks/);
});

it('leaves no gap while a key is rotated, from either side', async () => {
  const both = await sign({}, fresh.privateKey + old.privateKey);
  const onlyFresh = await sign({}, fresh.privateKey);
  const derived = await verifyKeyOf(hubKeys(fresh.privateKey)[0]);
  expect([verdict(both), verdict(both, derived)]).toEqual(['taken', 'taken']);
  expect(verdict(onlyFresh, `${old.publicKey},${derived}`)).toBe('taken');
  expect(verdict(onlyFresh)).toMatch(/does not match/);
});

it.each([
  ['an earlier revision played back', { revision: 1 }, -1, false],
  ['a bundle from before the cluster was registered anew', { uid: 'former', revision: 9 }, -1, false],
  ['a revision that a restore of the hub has lost', { revision: 9 }, -1, false],
  ['the same file again', {}, 0, true],
  ['the first revision of the cluster registered anew', { uid: 'next', revision: 1 }, 1, true],
  ["a restored hub's older revision, which is no attack", { revision: 1 }, 1, true],
])('judges the age of %s', async (_, changes, laterMs, passes) => {
  const [intake, state, now] = [new Intake(true), { cluster: 'a' }, Date.now()];
  intake.offer(await sign({}, old.privateKey, now));
  state.applied = intake.take(state);
  intake.offer(await sign(changes, old.privateKey, now + laterMs));
  expect([intake.take(state) !== undefined, intake.distrusts]).toEqual([passes, !passes]);
});

it('reads a key as it is pasted, and names the wrong one without quoting it', () => {
  for (const pasted of [old.privateKey.replaceAll('\n', '\r\n'), old.privateKey.replaceAll('\n', '\\n')]) {
    expect(hubKeys(pasted)).toEqual(hubKeys(old.privateKey));
  }
  expect(() => hubKeys(old.publicKey)).toThrow(
    /^FLEETCONF_SIGNING_KEY holds a public key, and needs the private one of the pair$/,
  );
  expect(() => agentWith(old.privateKey)).toThrow(
    /^FLEETCONF_VERIFY_KEY holds a private key, and needs the public one of the pair.$/,
  );
  for (const text of ['', 'secret']) expect(() => agentWith(text)).toThrow(/must hold Ed25519 public keys/);
});

it('lets neither an old notice of a deletion stop the agent, nor an old bundle end its stop', async () => {
  const [settings, intake, start] = [agentWith(old.publicKey), new Intake(true), Date.now()];
  const state = { cluster: 'a', applied: BUNDLE };
  const bundleAt = async (ms) => readBundle(await sign({}, old.privateKey, start + ms), settings);
  async function noticeAt(ms) {
    const notice = { cluster: 'a', uid: 'u', deletedAt: new Date(start).toISOString() };
    const deletion = await signBundle(notice, hubKeys(old.privateKey), new Date(start + ms));
    return readDeletion(new StatusError('', { status: 401, headers: {}, body: { deletion } }), settings);
  }
  const modes = [];
  for (const offer of await Promise.all([bundleAt(1), noticeAt(2), bundleAt(1), bundleAt(3), noticeAt(2)])) {
    intake.offer(offer);
    intake.take(state);
    modes.push(state.applied.mode);
  }
  expect(modes).toEqual(['enforce', 'observe', 'observe', 'enforce', 'enforce']);
  expect(state.applied).toEqual(BUNDLE);
});
