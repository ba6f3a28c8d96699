import { expect, test } from 'vitest';
import { checkProfileConfig } from '../../../src/domain/fleet/profile.ts';
import { fillTemplates } from '../../../src/domain/fleet/template.ts';

const allocations = [
  { pool: 'east', purpose: 'pods', cidr: '10.1.0.0/16' },
  { pool: 'west', purpose: 'pods', cidr: '10.2.0.0/16' },
];
const values = { name: 'c1', labels: { 'example.com/zone': 'a' }, vars: { loop: '${name} $&' }, allocations };
const fill = (text) => fillTemplates('p', { waive: [text] }, values);

test.each([
  ['${name}-${ labels.example.com/zone }', 'c1-a'],
  ['$${name}', '${name}'],
  ['${vars.loop}', '${name} $&'],
  ['${allocations.west.pods}', '10.2.0.0/16'],
])('%s becomes %s', (text, filled) => {
  expect(fill(text)).toEqual({ config: { waive: [filled] }, errors: [] });
});

test.each([
  ['${labels.constructor}', /has no "constructor"/],
  ['${allocations.pods}', /east and west/],
  ['${allocations.services}', /no allocation/],
])('%s is an error', (text, message) => {
  expect(fill(text).errors).toMatchObject([{ path: 'waive[0]', message: expect.stringMatching(message) }]);
});

test.each([
  [{ release: '${labels.release}', mode: '${vars.mode}', operatorNetwork: null }, []],
  [{ waive: ['${label.env}'] }, ['config.waive[0]']],
  [{ release: '3.11' }, ['config.release']],
  [
    { paused: true, network: { spec: { serviceNetwork: 'a' } } },
    ['config.paused', 'config.network.spec.serviceNetwork'],
  ],
])('the profile %j is wrong by itself at %j', (config, paths) => {
  expect(checkProfileConfig(config).map(({ path }) => path)).toEqual(paths);
});
