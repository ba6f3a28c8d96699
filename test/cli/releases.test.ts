import { afterAll, expect, it } from 'vitest';
import { TYPICAL } from '../domain/typical-documents.ts';
import { useShell } from './shell.ts';

const sh = useShell();
const save = (name, value) => sh.write({ [name]: value });
afterAll(() => sh.hub?.stop());

function saveCrd(name, properties) {
  const openAPIV3Schema = { type: 'object', properties: { spec: { type: 'object', properties } } };
  const versions = [{ name: 'v1', schema: { openAPIV3Schema } }];
  save(`crds/${name}`, { spec: { group: 'operator.openshift.io', names: { kind: 'Network' }, versions } });
}

it('--crds takes the place of the built-in schemas, and must name one release', async () => {
  saveCrd('a.yaml', { flux: { type: 'integer' } });
  save('new.yaml', { release: '5.1', operatorNetwork: { spec: { flux: 1 } } });
  expect((await sh.run('validate new.yaml')).out).toContain('schema-unknown-field');
  expect(await sh.ok('render new.yaml --crds crds')).toContain('flux: 1');
  save('object.yaml', { apiVersion: 'operator.openshift.io/v1', kind: 'Network', spec: { flux: 1 } });
  expect(await sh.ok('import object.yaml --release 5.1 --crds crds')).toContain('flux: 1');
  saveCrd('b.yaml', {});
  expect(await sh.run('validate new.yaml --crds crds')).toMatchObject({
    code: 2,
    err: expect.stringContaining('differ on operatorNetwork'),
  });
});

it('upgrade-check shows the diff of each file, and fails for a blocked cluster', async () => {
  save('aws.yaml', TYPICAL.aws);
  save('old.yaml', {
    release: '4.16',
    network: { spec: { ...TYPICAL.aws.network.spec, networkType: 'OpenShiftSDN' } },
  });
  const { code, out } = await sh.run('upgrade-check --to 4.22 .');
  expect(out).toMatch(/old\.yaml:\d+:\d+: error: .*sdn-removed.*\+ NLBSecurityGroupMode.*1 blocked, 1 with changes/s);
  expect(code).toBe(1);
  expect(await sh.ok('upgrade-check --to 4.22 -l env=prod .')).toContain('1 cluster checked');

  await sh.startHub();
  await sh.ok('apply aws.yaml --yes');
  const [online, offline] = [await sh.ok('upgrade-check --to 4.22'), await sh.ok('upgrade-check --to 4.22 aws.yaml')];
  expect(online).toBe(offline);
});
