import { describe, expect, test } from 'vitest';
import { brief, check, domain, domains, nutanix, ovn, PREVIEW, platformSpec } from './documents.ts';

describe('257 Nutanix failure domains, once the limit of 32 applies', () => {
  const before = { release: '4.22', ...nutanix(domains(257)) };
  const after = (...settings) => check({ ...PREVIEW, ...nutanix(...settings) }, before);

  test('stay, with a warning that names the limit, while something else is edited', () => {
    const { errors, warnings } = after(domains(257), 9441);
    expect(errors).toEqual([]);
    expect(brief(warnings)).toEqual(['schema-ratcheted failureDomains']);
    expect(warnings[0].message).toMatch(/257 entries, and the limit is 32.*NutanixMultiSubnets/);
  });

  test('may be reordered', () => {
    expect(after(domains(257).reverse()).errors).toEqual([]);
  });

  test.each([
    ['shortened', domains(256)],
    ['edited within', domains(257).with(100, domain('fd-100', ['vlan-2']))],
  ])('meet the limit when the list is %s', (_, list) => {
    expect(brief(after(list).errors)).toEqual(['schema-size failureDomains']);
  });
});

describe('ratcheting', () => {
  const endpoints = (...urls) => platformSpec({ aws: { serviceEndpoints: urls.map((url) => ({ url })) } });

  test('pairs the entries of a keyed list by key, so that a faulty one survives edits to the others', () => {
    const { errors, warnings } = check(nutanix([domain('b'), domain('BAD')]), nutanix([domain('BAD')]));
    expect(errors).toEqual([]);
    expect(warnings.map(({ path }) => path)).toEqual([
      'infrastructure.spec.platformSpec.nutanix.failureDomains[1].name',
    ]);
  });

  test('takes any other list as a whole', () => {
    const before = endpoints('bad', 'https://a');
    expect(check(before, before).errors).toEqual([]);
    expect(brief(check(endpoints('bad', 'https://b'), before).errors)).toEqual(['schema-format url']);
  });

  test('lets a missing field stay missing only while its object is unchanged', () => {
    const prism = (address) => platformSpec({ nutanix: { prismCentral: { address }, prismElements: [] } });
    expect(check(prism('a'), prism('a')).errors).toEqual([]);
    expect(brief(check(prism('b'), prism('a')).errors)).toEqual(['schema-required port']);
  });

  test('compares values after defaults', () => {
    const advertised = (rest) => ovn({ routeAdvertisements: 'Enabled' }, rest);
    expect(check(advertised({ logLevel: 'Normal' }), advertised({})).errors).toEqual([]);
    expect(brief(check(advertised({ logLevel: 'Debug' }), advertised({})).errors)).toEqual(['schema-combination spec']);
  });

  test('lets any duplicate pass in an object that already had one', () => {
    const twice = (name) => nutanix([domain(name), domain(name)]);
    const { errors, warnings } = check(twice('b'), twice('a'));
    expect([errors, brief(warnings)]).toEqual([[], ['schema-ratcheted failureDomains[1]']]);
  });

  test('lets an unchanged value of the wrong type pass', () => {
    const { errors, warnings } = check(ovn({ mtu: 'big', genevePort: 6082 }), ovn({ mtu: 'big' }));
    expect([errors, brief(warnings)]).toEqual([[], ['schema-ratcheted mtu']]);
  });

  test.each([
    [
      'a field that the new release lacks',
      { release: '4.18', ...ovn({ routeAdvertisements: 'Disabled' }) },
      'schema-unavailable routeAdvertisements',
    ],
    ['an unknown field', ovn({ mtuu: 1 }), 'schema-unknown-field mtuu'],
    [
      'a value on which a rule cannot be evaluated',
      ovn({ ipv4: { internalJoinSubnet: 'fd98::/64' } }),
      'schema-format internalJoinSubnet',
    ],
    ['an entry that lacks its key', ovn({}, { additionalNetworks: [{}] }), 'schema-required additionalNetworks[0]'],
    ["fleetconf's own fields", { paused: 'yes' }, 'schema-type paused'],
    ['a spec that is no object', { network: { spec: 'x' } }, 'schema-type spec'],
    ['a part that is no object', { network: [] }, 'schema-type network'],
  ])('does not cover %s', (_, document, finding) => {
    expect(brief(check(document, { ...document, release: '4.20' }).errors)).toEqual([finding]);
  });
});
