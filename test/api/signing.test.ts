import { expect, it } from 'vitest';
import { signatureFault } from '../../src/agent/hub/bundle.ts';
import { keysIn } from '../../src/domain/signing/keys.ts';
import { startWorker } from '../support/hub.ts';
import { keyPair } from '../support/keys.ts';
import { describeWith } from '../support/suite.ts';
import { onPostgres, useHub } from './world.ts';

describeWith(['postgres'], 'signing on workerd', () => {
  const pairs = [keyPair(), keyPair()];
  const world = useHub(
    onPostgres({ FLEETCONF_SIGNING_KEY: pairs.flatMap(({ privateKey }) => keysIn(privateKey)).join() }, startWorker),
  );

  it('signs with each key, and puts the first in a manifest', async () => {
    const keys = [...pairs, keyPair()].map(({ publicKey }) => keysIn(publicKey));
    await world.member('a', { release: '4.20', operatorNetwork: { spec: { logLevel: 'Debug' } } });
    const bundle = await world.bundle('a');
    expect(keys.map((key) => signatureFault(bundle, key, Date.now()) === undefined)).toEqual([true, true, false]);
    const manifest = await world.api('POST', `${world.pathOf('a')}/agent-manifest`, {});
    expect(keys.map(([key]) => manifest.includes(key))).toEqual([true, false, false]);
  });
});
