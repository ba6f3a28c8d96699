import { spawnSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { useHub } from '../api/world.ts';
import { auditRate, azure, plain } from '../support/documents.ts';
import { useShell } from './shell.ts';

const ESCAPE = '\u001b';
const MOVED = '{"cloud": "AzurePublicCloud", "location": "northeurope"}';

const canRun = process.env.FLEETCONF_TEST_ALL || spawnSync('script', ['--version']).status === 0;
if (!canRun) process.stderr.write('Skipped: "on a terminal" needs `script` of util-linux\n');

describe.runIf(canRun)('on a terminal', () => {
  const sh = useShell();
  const t = useHub(sh.startHub);

  async function shown(line, env?) {
    const session = sh.onTerminal(line, env);
    await session.closed;
    return session.output();
  }

  async function askedToReboot(more = {}) {
    await t.api('PUT', t.path, azure());
    sh.write({ [`${t.id}.yaml`]: azure(MOVED), ...more });
    const session = sh.onTerminal('apply .');
    await session.ready(() => session.output().includes('reboots nodes. Go ahead? [y/N]'));
    return session;
  }

  it.each([
    ['y\r', 0, 2],
    ['n\r', 5, 1],
    ['\r', 5, 1],
    ['\u0003', 5, 1],
    ['\u0004', 5, 1],
  ])('takes the answer %j', async (answer, code, revision) => {
    const session = await askedToReboot();
    session.type(answer);
    expect(await session.closed).toBe(code);
    expect((await t.api('GET', t.path)).revision).toBe(revision);
  });

  it('does not write over a change that was made while it asked', async () => {
    const session = await askedToReboot();
    await t.api('PATCH', t.path, { labels: { by: 'another' } });
    session.type('yes\r');
    expect(await session.closed).toBe(1);
    expect(session.output()).toContain(`cluster/${t.id}: Someone else changed it`);
    expect(await t.api('GET', t.path)).toMatchObject({ revision: 2, labels: { by: 'another' } });
  });

  it.each([
    ['clusters', plain(), plain({ paused: true })],
    ['profiles', { selector: 'a=b', config: {} }, { selector: 'c=d', config: {} }],
  ])('does not write over one of the %s that was created while it asked', async (kind, mine, theirs) => {
    const session = await askedToReboot({ [`z-${t.id}.yaml`]: mine });
    await t.api('PUT', `/v1/${kind}/z-${t.id}`, theirs);
    session.type('y\r');
    expect(await session.closed).toBe(1);
    expect(await t.api('GET', `/v1/${kind}/z-${t.id}`)).toMatchObject({ revision: 1, ...theirs });
  });

  it('uses colour there and nowhere else', async () => {
    await t.api('PUT', t.path, plain());
    const line = `get cluster ${t.id}`;
    expect(await shown(line)).toContain(`${ESCAPE}[33mpending`);
    for (const out of [await shown(line, { NO_COLOR: '1' }), await sh.ok(line)]) {
      expect(out).toContain('pending');
      expect(out).not.toContain(ESCAPE);
    }
  });

  it("lets no user's text act on it, in any format", async () => {
    const text = `x${ESCAPE}]0;title\u0007\u009b2J\u202e`;
    await t.api('PUT', t.path, plain({ vars: { text } }));
    sh.write({ [`${t.id}.yaml`]: JSON.stringify(plain({ vars: { text: `${text}!` } })) });
    for (const line of [`get cluster ${t.id} -o yaml`, `get cluster ${t.id} -o json`, 'diff .', `get --${text}`]) {
      const out = await shown(line, { NO_COLOR: '1' });
      expect(out).toContain('0;title');
      expect(out.replaceAll('\r\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
    }
  });

  it("redraws a rollout's progress in place", async () => {
    for (const suffix of ['a', 'b']) await t.member(suffix, plain());
    await t.profile({ config: auditRate(5), rollout: { soakSeconds: 0 } });
    const session = sh.onTerminal(`rollout status ${t.id}-p -w`);
    await session.ready(() => session.output().includes('[....................] running'));
    await t.report('a');
    await session.ready(() => session.output().includes('[##########..........] running'));
    expect(session.output()).not.toContain('\n');
    await t.report('b');
    expect(await session.closed).toBe(0);
  });
});
