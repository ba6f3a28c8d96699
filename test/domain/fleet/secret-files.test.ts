import { expect, test } from 'vitest';
import { redactDocument } from '../../../src/domain/evaluation/redact.ts';
import { compose } from '../../../src/domain/profiles/compose.ts';

const machineConfig = (source) => ({
  apiVersion: 'machineconfiguration.openshift.io/v1',
  kind: 'MachineConfig',
  metadata: { name: '99-app', labels: { 'machineconfiguration.openshift.io/role': 'worker' } },
  spec: {
    config: { ignition: { version: '3.4.0' }, storage: { files: [{ path: '/etc/app.conf', contents: { source } }] } },
  },
});

test.each([
  ['plain text', 'the word is |', 'tulip"poppy'],
  ['JSON', '{"motto": "|"}', 'tulip"poppy'],
  ['YAML', "motto: '|'", "tulip'poppy"],
  ['INI', '[app]\nmotto = |', 'tulip\\poppy'],
])("a variable's value is hidden in a node's file of %s", (_, content, value) => {
  const source = `data:,${content.split('|').map(encodeURIComponent).join('${vars.v}')}`;
  const layer = { name: 'p', priority: 0, config: { objects: [machineConfig(source)] } };
  const { layered, errors } = compose({ name: 'a' }, { written: { vars: { v: value } } }, [layer]);
  expect(errors).toEqual([]);
  expect(JSON.stringify(layered.objects)).toContain('tulip');
  expect(JSON.stringify(redactDocument(layered, true))).not.toMatch(/tulip|poppy/);
});
