import { symlinkSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parseBody, parseDocuments } from '../../src/domain/text/parse.ts';
import { chrony, cluster, configMap, inline } from './manifests.ts';
import { useShell } from './shell.ts';

const sh = useShell();
const namesOf = ({ objects }) => objects.map(({ metadata }) => metadata.name);
const fileOf = ({ objects }) => objects[0].spec.config.storage.files[0];
const profile = (name, priority, entries) =>
  `kind: Profile\nname: ${name}\nselector: ""\npriority: ${priority}\nconfig:\n  objects:\n${entries}`;
async function placesOf(line) {
  const { items } = JSON.parse((await sh.run(`validate ${line} -o json`)).out);
  return items.flatMap(({ errors }) => errors.map(({ file, line, column }) => `${file}:${line}:${column}`));
}

describe('paths in objects', () => {
  it('reads files, folders, lists and several documents, relative to the file that names them', async () => {
    sh.write({
      'fleet/a.yaml': cluster('m', '../one.txt'),
      'fleet/m/two.yml': `---\n${configMap('b')}---\n# nothing\n---\n${configMap('c')}`,
      'fleet/m/deep/list.JSON': `{"apiVersion": "v1", "kind": "List", "items": [${configMap('d')}]}`,
      'fleet/m/README.md': 'Not read.',
      'fleet/m/empty.yaml': '',
      'shared/e.yaml': configMap('e'),
      'one.txt': configMap('a'),
    });
    symlinkSync('../../shared', `${sh.folder}/fleet/m/linked`);
    expect(namesOf(await sh.json('render fleet/a.yaml'))).toEqual(['a', 'b', 'c', 'd', 'e']);
    const piped = await sh.ok('render - -o json', { input: cluster('one.txt') });
    expect(namesOf(JSON.parse(piped))).toEqual(['a']);
  });

  it('does not take the files that a document names for documents, or their folders for skipped', async () => {
    sh.write({
      'fleet/a.yaml': cluster('beside.yaml'),
      'fleet/base.yaml': profile('base', 0, '    - ./ntp\n'),
      'fleet/beside.yaml': configMap('beside'),
      'fleet/ntp/chrony.yaml': chrony(),
    });
    for (const line of ['fleet', 'fleet -R', 'fleet/a.yaml fleet/base.yaml fleet/beside.yaml']) {
      const { code, out, err } = await sh.run(`render ${line} -o json`);
      expect(err).not.toContain('skipped');
      expect([code, namesOf(JSON.parse(out)).sort()]).toEqual([0, ['99-chrony', 'beside']]);
    }
    sh.write({ 'fleet/a.yaml': cluster('more/c.yaml'), 'fleet/more/c.yaml': configMap('c'), 'fleet/more/b.yaml': {} });
    expect((await sh.run('apply fleet --owner me --prune')).err).toContain('would delete all that is in fleet/more.');
  });

  it.each([
    ['gone', {}, 'a.yaml:3:5: error: Cannot read gone: no such file or directory'],
    ['m', { 'm/notes.txt': 'x' }, 'a.yaml:3:5: error: m holds no manifest'],
    ['""', {}, 'a.yaml:3:5: error: this path is empty'],
    ['.', {}, 'a.yaml:1:1: error: objects names this file, but this is no manifest'],
    [
      'm',
      { 'm/a.yaml': '- op: add\n', 'm/kustomization.yaml': 'resources: []\n' },
      'm/kustomization.yaml:1:1: error: this is a kustomization',
    ],
    ['m.bu', { 'm.bu': 'variant: openshift\n' }, 'm.bu:1:1: error: this is a Butane file'],
    ['m.yaml', { 'm.yaml': `${chrony()}kind: Again\n` }, 'm.yaml:18:1: error: duplicate key "kind"'],
  ])('refuses %s, case %#', async (path, files, message) => {
    sh.write({ 'a.yaml': cluster(path), ...files });
    expect(await sh.run('validate a.yaml')).toEqual({ code: 1, out: '', err: expect.stringContaining(message) });
  });

  it.each(['hunter2\n', 'hunter2: 1\nhunter2: 2\n', 'apiVersion: v1\nkind: Config\nusers: [{token: hunter2}]\n'])(
    'quotes nothing of a file that holds no manifest, case %#',
    async (text) => {
      sh.write({ 'repo/a.yaml': cluster('../private'), private: text });
      const { code, out, err } = await sh.run('render repo/a.yaml');
      expect([code, out]).toEqual([1, '']);
      expect(err).toMatch(/^private:\d:1: error: objects names this file, but this is no manifest/);
      expect(err).not.toContain('hunter2');
    },
  );

  it('prints the impact of the step from --previous, whose paths are its own', async () => {
    sh.write({ 'old/a.yaml': cluster('m'), 'old/m/c.yaml': chrony(), 'a.yaml': cluster('m'), 'm/c.yaml': chrony('b') });
    const out = await sh.ok('validate a.yaml --previous old');
    expect(out).toMatch(/^ {2}nodes-reboot: objects\[MachineConfig\/99-chrony\]/m);
    expect(out).toContain('  pool worker: nodes-reboot\n');
  });
});

describe("a manifest's unquoted values", () => {
  it('mean what they do to oc, in its own file and inline', async () => {
    sh.write({ 'a.yaml': cluster('c.yaml'), 'c.yaml': chrony(), 'b.yaml': cluster() + inline(chrony()) });
    for (const file of ['a.yaml', 'b.yaml'])
      expect(fileOf(await sh.json(`render ${file}`))).toMatchObject({ mode: 420, overwrite: true });
  });

  it('are read as YAML 1.1', () => {
    const text = 'list: [0644, -010, 0o644, 0x1F, 0b11, 1_000, 089, 0, 1.5, off, Y, "0644", "no", !!str no, _1, 1:30]';
    expect(parseDocuments(text, undefined, 'manifests')[0].value.list).toEqual([
      420,
      -8,
      420,
      31,
      3,
      1000,
      89,
      0,
      1.5,
      false,
      true,
      '0644',
      'no',
      'no',
      '_1',
      '1:30',
    ]);
  });

  it('are so read in every request, and only within objects', () => {
    for (const form of ['X', '{config: X}', '{cluster: X}', '{previous: X}', '{documents: [{config: X}]}'])
      expect(JSON.stringify(parseBody(form.replace('X', '{objects: [{mode: 0644}]}')))).toContain('{"mode":420}');
    expect(() => parseBody('network: {objects: [{mtu: 0644}]}')).toThrow('leading zero');
    expect(parseBody('{mode: off, labels: {objects: no}}')).toEqual({ mode: 'off', labels: { objects: 'no' } });
  });
});

describe('findings about objects', () => {
  const faulty = (name?) => chrony('a', name).replace('0644', '"0644"');

  it('lie in the manifest, whether a cluster or a profile names it', async () => {
    sh.write({
      'a.yaml': cluster('m.yaml'),
      'm.yaml': `${configMap('first')}---\n${faulty()}`,
      'b.yaml': 'release: "4.20"\n',
      'p.yaml': profile('p', 0, '    - m.yaml\n'),
    });
    expect(await placesOf('a.yaml')).toEqual(['m.yaml:17:11']);
    expect(await placesOf('b.yaml p.yaml')).toEqual(['m.yaml:17:11']);
  });

  it('lie in the layer that sets the field, also under a name with a reference', async () => {
    const override = `{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig, metadata: {name: 99-a}}`;
    sh.write({
      'a.yaml': cluster(override),
      'low.yaml': profile('low', 0, inline(chrony('a', '99-a'), '    ')),
      'high.yaml': profile('high', 1, inline(faulty('99-${name}'), '    ')),
    });
    expect(await placesOf('a.yaml low.yaml high.yaml')).toEqual(['high.yaml:21:17']);
  });

  it("lie in the profile whose reference is none of fleetconf's", async () => {
    sh.write({
      'a.yaml': cluster('m.yaml'),
      'm.yaml': configMap('x'),
      'p.yaml': profile('p', 0, inline(chrony('a', '${id}'), '    ')),
    });
    expect(await placesOf('a.yaml p.yaml')).toEqual(['p.yaml:10:9']);
  });

  it('find a malformed entry behind a folder, and one that sorting has moved', async () => {
    sh.write({
      'm/two.yaml': `${configMap('x')}---\n${configMap('y')}`,
      'a.yaml': cluster('m', '{apiVersion: v1, kind: 7, metadata: {name: n1}}'),
      'b.yaml': cluster('m', 'bad.yaml'),
      'bad.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  namespace: apps\n  name: a b\n',
      'c.yaml': cluster('m', 'again.yaml'),
      'again.yaml': `# Again\n${configMap('x')}`,
    });
    expect(await placesOf('a.yaml b.yaml c.yaml')).toEqual(['a.yaml:4:22', 'bad.yaml:5:3', 'again.yaml:2:1']);
  });
});

describe('the schemas of objects', () => {
  const crd = (type) => ({
    spec: {
      group: 'example.com',
      names: { kind: 'Thing' },
      versions: [{ name: 'v1', schema: { openAPIV3Schema: { type: 'object', properties: { size: { type } } } } }],
    },
  });
  const thing = cluster('{apiVersion: example.com/v1, kind: Thing, metadata: {name: t}, size: big}');

  it('may be unavailable under --strict', async () => {
    sh.write({ 'a.yaml': thing });
    expect(await sh.ok('validate a.yaml --strict')).toMatch(/^a.yaml:3:5: warning: .*\[schema-unavailable\]/);
  });

  it('come from --crds, which minds only what the files need', async () => {
    sh.write({ 'a.yaml': thing, 'b.yaml': { release: '4.20', proxy: { spec: {} } }, 'crds/a.yaml': crd('integer') });
    expect(await sh.run('validate a.yaml --crds crds')).toEqual({
      code: 1,
      out: expect.stringMatching(/^a.yaml:3:68: error: objects\[Thing.example.com\/t\].size: .*\[schema-type\]/),
      err: '',
    });
    sh.write({ 'crds/b.yaml': crd('string') });
    expect((await sh.run('validate a.yaml --crds crds')).err).toContain('differ on example.com/v1/Thing');
    expect((await sh.run('validate b.yaml --crds crds')).err).toBe(
      'crds has no CRD for proxy; the built-in schema stands in\n',
    );
  });
});
