import { expect, it } from 'vitest';
import { describeWith } from '../support/suite.ts';
import { OPERATOR_NETWORK, ovn } from './agent/objects.ts';
import { useWorld } from './agent/world.ts';

describeWith(['kubernetes', 'crds'], 'an emergency hold', () => {
  const world = useWorld();
  const limited = (rateLimit) => ({ operatorNetwork: ovn({ policyAuditConfig: { rateLimit } }) });
  const rateLimit = async () =>
    (await world.get(OPERATOR_NETWORK)).spec.defaultNetwork.ovnKubernetesConfig.policyAuditConfig.rateLimit;

  it('has the agent leave a fix by hand alone until it is lifted', async () => {
    const hold = `/v1/clusters/${world.name}/hold`;
    await world.put(limited(100));
    await world.pass();
    await world.hub.api('PUT', hold, { reason: 'INC-42' });
    await world.edit(OPERATOR_NETWORK, limited(77).operatorNetwork);
    await world.put(limited(200));
    await world.once();
    expect([await rateLimit(), await world.status()]).toMatchObject([77, { state: 'drifted', held: 'emergency-hold' }]);
    await world.hub.api('DELETE', hold);
    await world.pass();
    expect(await rateLimit()).toBe(200);
  });
});
