import { expect, it } from 'vitest';
import { differingFields } from '../../src/agent/apply/compare.ts';

const pod = (section, cpu) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'p' },
  spec: { [section]: { cpu } },
});

it.each([
  ['requests', 0.5, '500m', true],
  ['limits', 2, '2', true],
  ['limits', '1024Mi', '1Gi', true],
  ['hard', '1.1', '1100m', true],
  ['requests', '1G', '1Gi', false],
  ['requests', 'many', 'few', false],
  ['other', '1000m', '1', false],
])('below %s, %j is stored as %j: %s', (section, wanted, live, isSame) => {
  expect(differingFields(pod(section, wanted), pod(section, live), true)).toHaveLength(isSame ? 0 : 1);
});
