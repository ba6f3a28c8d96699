import { expect, test } from 'vitest';
import { checkProfileConfig } from '../../../src/domain/profiles/compose.ts';
import { fillTemplates } from '../../../src/domain/profiles/template.ts';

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

const ovn = (ovnKubernetesConfig) => ({ operatorNetwork: { spec: { defaultNetwork: { ovnKubernetesConfig } } } });

test.each([
  [(mtu) => ovn({ mtu }), '1400', 1400],
  [(routingViaHost) => ovn({ gatewayConfig: { routingViaHost } }), 'false', false],
  [(hostPrefix) => ({ network: { spec: { clusterNetwork: [{ hostPrefix }] } } }), '23', 23],
  [(release) => ({ release }), '4.20', '4.20'],
  [(config) => ({ cloudConfig: { data: { config } } }), '1400', '1400'],
])("a whole reference takes its field's type (%#)", (place, v, typed) => {
  expect(checkProfileConfig(place('${vars.v}'))).toEqual([]);
  expect(fillTemplates('p', place('${vars.v}'), { ...values, vars: { v } })).toEqual({
    config: place(typed),
    errors: [],
  });
});

test('a number must be written as one, and fill its field alone', () => {
  for (const v of ['1e3', '0x10', '', '01', 'true']) {
    const { errors } = fillTemplates('p', ovn({ mtu: '${vars.v}' }), { ...values, vars: { v } });
    expect(errors).toMatchObject([{ rule: 'profile-value', message: expect.stringContaining('a whole number') }]);
  }
  expect(checkProfileConfig(ovn({ mtu: '1${vars.v}' }))).toMatchObject([{ rule: 'schema-type' }]);
});
