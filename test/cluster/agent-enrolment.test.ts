import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { describeWith } from '../support/suite.ts';
import { azureDocument, CREDENTIALS, RENDERED } from './agent/objects.ts';
import { enrol, installAgent } from './agent/pod.ts';
import { useWorld } from './agent/world.ts';

const ROTATING = { FLEETCONF_ROTATE_SECONDS: '1' };
const LOCKED_OUT = /accepts none of this agent's tokens.*Apply a new agent manifest/;

describeWith(['kubernetes', 'crds'], "the agent's credential", () => {
  const world = useWorld();
  const keys = async () => JSON.parse(Buffer.from((await world.get(CREDENTIALS)).data.credentials, 'base64'));
  const credential = async () => (await keys()).tokens[0];
  const pollWith = async (token) =>
    (await world.hub.request('GET', `/v1/clusters/${world.name}/bundle`, undefined, { token })).status;
  const enrolled = async () =>
    (await world.hub.api('GET', `/v1/tokens?cluster=${world.name}`)).items.filter(({ role }) => role === 'enrolled');
  const rotationIsDue = async () => sleep((await keys()).since + 1000 - Date.now());

  it('is traded for the enrolment token, which works once, and reaches no log', async () => {
    await world.put(azureDocument());
    const pod = await enrol(world);
    expect(await pollWith(pod.FLEETCONF_TOKEN)).toBe(403);
    const { code, output } = await world.once(pod);
    expect(code).toBe(0);
    const token = await credential();
    expect([await pollWith(token), await pollWith(pod.FLEETCONF_TOKEN)]).toEqual([200, 401]);
    for (const hidden of [token, pod.FLEETCONF_TOKEN]) expect(output + world.hub.output()).not.toContain(hidden);

    await world.pass(pod);
    expect(await credential()).toBe(token);

    // Someone else with the same manifest.
    await world.edit(CREDENTIALS, { data: { credentials: null } });
    expect(await world.once(pod)).toMatchObject({ code: 1, output: expect.stringMatching(LOCKED_OUT) });
    expect(await pollWith(token)).toBe(200);
  });

  it('is not given for an expired token; a running agent takes the token of the next manifest', async () => {
    await world.put(azureDocument());
    const pod = await enrol(world, { expiresInSeconds: 1 });
    await expect.poll(() => pollWith(pod.FLEETCONF_TOKEN)).toBe(401);
    const agent = world.start(pod);
    await expect.poll(agent.output).toMatch(LOCKED_OUT);
    expect(world.written()).toEqual([]);
    await installAgent(world);
    await expect.poll(async () => (await world.status()).appliedRevision, { timeout: 60_000 }).toBe(1);
  });

  it('outlives the enrolment token, and rotates under a running agent', async () => {
    await world.put(azureDocument());
    world.start({ ...(await enrol(world)), ...ROTATING });
    await world.applied(1);
    const first = await credential();
    expect(await enrolled()).toMatchObject([{ expiresAt: null }]);
    await rotationIsDue();
    await world.put(azureDocument('northeurope'));
    await expect.poll(credential).not.toBe(first);
    await world.applied(2);
    expect(await pollWith(first)).toBe(401);
    expect(await enrolled()).toHaveLength(1);
  });

  /** Kills the agent at its nth write of a trade, either before that reaches the server or before the answer returns. */
  async function crashAt(settings, nth, fate) {
    let writes = 0;
    let fatal = null;
    const agent = world.start(settings, ['--once']);
    world.toHub.fault = world.toKube.fault = async (request) => {
      const isStep =
        request.url.endsWith('/credential') ||
        (request.method === 'PATCH' && request.url.startsWith(`${CREDENTIALS.path}?`));
      if (!isStep || ++writes !== nth) return undefined;
      await agent.stop('SIGKILL');
      fatal = request;
      return fate;
    };
    await agent.exited;
    await expect.poll(() => fatal && (fate === 'cut' || fatal.status < 300)).toBe(true);
    world.toHub.fault = world.toKube.fault = () => undefined;
  }

  const STEPS = ['saving the next token', 'telling the hub', 'saving it as the present one'];
  const CRASHES = STEPS.flatMap((step, i) => [
    [`before ${step}`, i + 1, 'cut'],
    [`after ${step}`, i + 1, 'cut-reply'],
  ]);

  it.each(CRASHES)('survives a crash in enrolment %s', async (_, nth, fate) => {
    await world.put({});
    const pod = await enrol(world);
    await crashAt(pod, nth, fate);
    await world.pass(pod);
    expect([await pollWith(await credential()), await pollWith(pod.FLEETCONF_TOKEN)]).toEqual([200, 401]);
  });

  it.each(CRASHES)('survives a crash in rotation %s', async (_, nth, fate) => {
    await world.put({});
    const pod = await enrol(world);
    await world.pass(pod);
    await rotationIsDue();
    await crashAt({ ...pod, ...ROTATING }, nth, fate);
    await world.pass(pod);
    expect(await pollWith(await credential())).toBe(200);
    expect(await enrolled()).toHaveLength(1);
  });

  it("carries on without a restart when the hub's answer to a trade is lost", async () => {
    await world.put({});
    world.toHub.fault = ({ url }) => url.endsWith('/credential') && 'cut-reply';
    world.start(await enrol(world));
    await world.applied(1);
  });

  it('ends a held poll when it is revoked; the agent keeps enforcing, and a new manifest lets it back in', async () => {
    await world.put(azureDocument());
    const agent = world.start(await enrol(world));
    await world.applied(1);
    const held = () => world.toHub.requests.find(({ url }) => url.includes('wait='));
    await expect.poll(held).toBeDefined();
    await world.hub.api('DELETE', `/v1/tokens/${(await enrolled())[0].id}`);
    await world.put(azureDocument('northeurope'));
    await expect.poll(() => held().status).toBe(401);
    await expect.poll(agent.output).toMatch(LOCKED_OUT);

    await world.remove(RENDERED);
    await expect.poll(() => world.get(RENDERED)).toBeDefined();
    await installAgent(world);
    await expect.poll(async () => (await world.status()).appliedRevision, { timeout: 60_000 }).toBe(2);
  });
});
