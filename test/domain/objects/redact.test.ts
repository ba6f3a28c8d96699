import { expect, test } from 'vitest';
import { redactObject } from '../../../src/domain/kinds/objects/redact.ts';
import { textOfFile } from '../../../src/domain/nodes/files.ts';
import { configMap, file, machineConfig, manifest, thing } from '../../support/objects.ts';

const SECRET = 'hunter2hunter2';
const KEY = `-----BEGIN PRIVATE KEY-----\n${SECRET}\n-----END PRIVATE KEY-----\n`;
const withFile = (...args) => machineConfig('a', { files: [file('/etc/a', ...args)] });
const secret = manifest('v1', 'Secret', 'a', { stringData: { any: SECRET } });

/** With every file and base64 value decoded. */
function readable(object) {
  const decode = (_, value) =>
    typeof value === 'string'
      ? [value, textOfFile({ contents: { source: value } }), Buffer.from(value, 'base64').toString()].join()
      : value;
  return JSON.stringify(object, decode);
}

test.each([
  configMap('a', { url: `redis://:${SECRET}@cache:6379` }),
  configMap('a', { 'app.yaml': `user: app\npassword: ${SECRET}\n` }),
  manifest('v1', 'ConfigMap', 'a', { binaryData: { key: btoa(KEY) } }),
  thing({ objects: [secret] }),
  thing({ 'object.templates': [{ objectDefinition: withFile(SECRET, { mode: 0o600 }) }] }),
  thing({ password: SECRET }),
  thing({ libreswan: { psk: SECRET }, '802.1x': { 'private-key-password': SECRET } }),
  thing({}, { 'openshift.io/token-secret.value': SECRET }),
  withFile(`core:$6$salt$${SECRET}:19000`),
  withFile(KEY),
  withFile(`{"auths":{"quay.io":{"auth":"${SECRET}"}}}`),
  withFile(`[wifi-security]\npsk=${SECRET}\n`),
  machineConfig('a', { files: [file('/etc/chrony.keys', `1 SHA1 ${SECRET}`)] }),
  thing({ headers: { Authorization: `Basic ${SECRET}` } }),
  configMap('a', { a: `headers: {Authorization: Bearer ${SECRET}}` }),
  configMap('a', { a: `https://hooks.slack.com/services/T0/B0/${SECRET}` }),
  configMap('a', { a: `auth: {password: {name: rw, key: password}, token: ${SECRET}}` }),
  configMap('a', { a: `password:\n  name: rw\n  value: ${SECRET}\n` }),
  thing({ encryptedData: { password: SECRET } }),
])('hides the secret in %j', (object) => {
  expect(readable(object)).toContain(SECRET);
  expect(readable(redactObject(object))).not.toContain(SECRET);
  expect(JSON.stringify(redactObject(object))).toContain('__REDACTED__');
});

test.each([
  manifest('bitnami.com/v1alpha1', 'SealedSecret', 'a', { spec: { encryptedData: { password: 'AgD6/IinLFjubtB9' } } }),
  configMap('a', { a: 'basicAuth:\n  password:\n    name: rw\n    key: password\n  other: 1\n' }),
  configMap('a', { a: 'password: {name: rw, key: password}\n', b: '{"token": {"key": "t", "name": "rw"}}' }),
  withFile('curl -H "Authorization: Bearer $TOKEN" https://a\n'),
  withFile('PasswordAuthentication no\nUser=core\n'),
  withFile('#!/bin/sh\nTOKEN=$(cat /run/token)\nlogin --password=$PASSWORD\n'),
  thing({
    secretKey: 'password',
    passwordSecret: { name: 'bgp' },
    secret: 'tls',
    template: { password: '{{ .password }}' },
  }),
])('leaves %j as it is', (object) => {
  expect(redactObject(object)).toEqual(object);
});

test("a reviewer can read the rest of a node's file", () => {
  const [shown] = redactObject(withFile(`host=a\npassword=${SECRET}\n`)).spec.config.storage.files;
  expect(textOfFile(shown)).toBe('host=a\npassword=__REDACTED__\n');
});
