import { describe, expect, test } from 'vitest';
import { NEWEST_RELEASE, releaseAtLeast, targetOf } from '../../../src/domain/releases/releases.ts';

describe('targetOf', () => {
  test.each([
    ['4.20.3', '4.20'],
    ['4.21.0-rc.1', '4.21'],
    ['4.9', '4.16'],
    ['4.99', '4.99'],
    ['4.200', '4.23'],
    ['9.0', '9.0'],
    [4.2, NEWEST_RELEASE],
    [undefined, NEWEST_RELEASE],
  ])('takes release %s for %s', (release, expected) => {
    expect(targetOf({ release }).release).toBe(expected);
  });

  test.each([
    ['DualReplica', '4.19', 'TechPreviewNoUpgrade', {}, false],
    ['DualReplica', '4.20', 'TechPreviewNoUpgrade', {}, true],
    ['DualReplica', '4.21', 'Default', {}, false],
    ['DualReplica', '4.22', 'Default', {}, true],
    ['DualReplica', '4.21', 'Default', { DualReplica: true }, false],
    ['DualReplica', '4.21', 'CustomNoUpgrade', { DualReplica: true }, true],
    ['DualReplica', '4.19', 'CustomNoUpgrade', { DualReplica: true }, false],
    ['DualReplica', '4.22', 'CustomNoUpgrade', {}, true],
    ['DualReplica', '4.22', 'CustomNoUpgrade', { DualReplica: false }, false],
    ['GCPCustomAPIEndpointsInstall', '4.21', 'TechPreviewNoUpgrade', {}, false],
    ['AWSClusterHostedDNSInstall', '4.18', 'CustomNoUpgrade', { AWSClusterHostedDNS: true }, true],
    [
      'AWSClusterHostedDNSInstall',
      '4.23',
      'CustomNoUpgrade',
      { AWSClusterHostedDNS: false, AWSClusterHostedDNSInstall: true },
      true,
    ],
  ])('%s on %s with %s %j is %s', (gate, release, featureSet, featureGates, on) => {
    expect(targetOf({ release, featureSet, featureGates }).gates.has(gate)).toBe(on);
  });
});

test('releases compare by number', () => {
  expect(['4.9', '4.20', '4.21', '5.0'].map((other) => releaseAtLeast({ release: '4.20' }, other))).toEqual([
    true,
    true,
    false,
    false,
  ]);
});
