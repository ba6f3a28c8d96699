import { describe, expect, test } from 'vitest';
import { pruneUnknown } from '../../../src/domain/evaluation/adopt.ts';
import { tidyDocument } from '../../../src/domain/evaluation/tidy.ts';
import { ovn } from './documents.ts';

describe('tidyDocument', () => {
  test('drops what comes with a pasted object or reply, but not the facts in Infrastructure status', () => {
    const header = { apiVersion: 'v1', kind: 'Any', metadata: { name: 'cluster' } };
    const pasted = { ...header, spec: {}, status: { a: 1 } };
    const parts = {
      network: pasted,
      operatorNetwork: pasted,
      infrastructure: pasted,
      cloudConfig: { ...header, data: {} },
    };
    expect(tidyDocument({ name: 'a', revision: 2, status: {}, ...parts })).toEqual({
      network: { spec: {} },
      operatorNetwork: { spec: {} },
      infrastructure: { spec: {}, status: { a: 1 } },
      cloudConfig: { data: {} },
    });
  });

  test("drops null fields at any depth, and keeps a list's entries in their places", () => {
    expect(tidyDocument({ a: null, b: [{ c: null, d: 0 }, null, ''] })).toStrictEqual({ b: [{ d: 0 }, null, ''] });
  });

  test('copies only what leads to a null, and leaves its input as it was', () => {
    const input = { a: [{ b: null }, { c: [{}] }], d: { e: [[{}]] } };
    const tidy = tidyDocument(input);
    expect(tidy).toStrictEqual({ a: [{}, { c: [{}] }], d: { e: [[{}]] } });
    expect(tidy.a[1]).toBe(input.a[1]);
    expect(tidy.d).toBe(input.d);
    expect(input.a[0]).toStrictEqual({ b: null });
  });

  test('keeps __proto__ as a key', () => {
    const tidy = tidyDocument(JSON.parse('{"__proto__":{"a":1,"b":null}}'));
    expect(JSON.stringify(tidy)).toBe('{"__proto__":{"a":1}}');
  });
});

test("pruneUnknown drops and lists what the document's release lacks, and adds no default", () => {
  const free = { observedConfig: { any: 1 } };
  const input = {
    release: '4.18',
    ...ovn({ mtu: 1400, routeAdvertisements: 'Enabled' }, { ...free, clusterNetwork: [{ novel: 1 }] }),
  };
  expect(pruneUnknown(input)).toEqual({
    document: { release: '4.18', ...ovn({ mtu: 1400 }, { ...free, clusterNetwork: [{}] }) },
    unknown: [
      'operatorNetwork.spec.defaultNetwork.ovnKubernetesConfig.routeAdvertisements',
      'operatorNetwork.spec.clusterNetwork[0].novel',
    ],
    needs: new Map([
      ['operatorNetwork.spec.defaultNetwork.ovnKubernetesConfig.routeAdvertisements', 'RouteAdvertisements'],
    ]),
  });
});
