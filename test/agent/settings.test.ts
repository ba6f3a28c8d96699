import { writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { findApiServer } from '../../src/agent/kube/connection.ts';
import { readSettings } from '../../src/agent/settings.ts';
import { scratchFolder } from '../support/process.ts';

describe('settings', () => {
  const env = { FLEETCONF_URL: 'https://hub.example.com/', FLEETCONF_TOKEN: 'fc_a\n', FLEETCONF_CLUSTER: 'a' };

  it("takes a URL's last slash and a token file's newline", () => {
    expect(readSettings(env)).toMatchObject({
      hubUrl: 'https://hub.example.com',
      token: 'fc_a',
      clusterOperator: false,
    });
  });

  it('allows plain HTTP beyond loopback only when asked', () => {
    const plain = { ...env, FLEETCONF_URL: 'http://hub.example.com' };
    expect(() => readSettings(plain)).toThrow(/Plain HTTP.*FLEETCONF_ALLOW_HTTP/);
    expect(readSettings({ ...plain, FLEETCONF_ALLOW_HTTP: 'true' }).hubUrl).toBe('http://hub.example.com');
  });

  it.each([
    ['FLEETCONF_CLUSTER', ''],
    ['FLEETCONF_TOKEN', 'Bearer fc_a'],
    ['FLEETCONF_CA', '/etc/ca.crt'],
    ['FLEETCONF_ALLOW_HTTP', 'maybe'],
    ['FLEETCONF_SETTLE_SECONDS', '2m'],
    ['FLEETCONF_ROTATE_SECONDS', '0'],
    ['FLEETCONF_HEALTH_ADDRESS', '8080'],
  ])('names %s when it is %j', (name, value) => {
    expect(() => readSettings({ ...env, [name]: value })).toThrow(name);
  });
});

describe('a kubeconfig', () => {
  const folder = scratchFolder('kubeconfig');
  const file = (name, text) => {
    writeFileSync(join(folder, name), text);
    return join(folder, name);
  };
  const CLUSTER = `current-context: c
contexts: [{name: c, context: {cluster: k, user: u}}]
clusters: [{name: k, cluster: {server: "https://api.example.com:6443/", certificate-authority: ca.crt}}]
`;
  const user = (fields) => `users: [{name: u, user: {${fields}}}]\n`;
  file('ca.crt', 'the CA');

  it('may span files, name files beside itself, and have CRLF and a byte-order mark', async () => {
    const first = file('first', `\uFEFF${CLUSTER.replaceAll('\n', '\r\n')}`);
    const second = file('second', user(`client-certificate-data: ${btoa('cert')}, client-key-data: ${btoa('key')}`));
    const { server, tls } = await findApiServer({ KUBECONFIG: [first, second].join(delimiter) });
    expect([server, ...[tls.ca, tls.cert, tls.key].map(String)]).toEqual([
      'https://api.example.com:6443',
      'the CA',
      'cert',
      'key',
    ]);
  });

  it('reads a token file anew for each request', async () => {
    const connection = await findApiServer({ KUBECONFIG: file('config', CLUSTER + user('tokenFile: token')) });
    for (const token of ['first', 'second']) {
      file('token', `${token}\n`);
      expect(connection.token()).toBe(token);
    }
  });

  it.each([
    ['an exec plugin', CLUSTER + user('exec: {command: login}'), /"exec"; the agent takes a token/],
    ['no such user', CLUSTER, /no user named "u"/],
    ['nothing in it', '', /no current context/],
    ['broken YAML', `${CLUSTER}users: [{user: {token: hidden}`, /^KUBECONFIG cannot be used: (?!.*hidden)/s],
  ])('is refused with %s', async (_, text, message) => {
    await expect(findApiServer({ KUBECONFIG: file('config', text) })).rejects.toThrow(message);
  });
});
