import { describe, expect, it } from 'vitest';
import { evaluate, RULES } from '../../src/domain/evaluation/evaluate.ts';
import { MANAGED_SERVICE_RULES } from '../../src/domain/evaluation/managed-service.ts';
import { FLEET_RULES } from '../../src/domain/findings/fleet-rules.ts';
import { MANAGED_KINDS } from '../../src/domain/kinds/registry.ts';
import { PIPELINE_RULES } from '../../src/domain/releases/reported.ts';
import { SCHEMA_RULES } from '../../src/domain/schema/rules.ts';
import { CLEAN, cluster, DUAL, judge, on, pod, refused, report, warned } from './network/documents.ts';
import { AZURE_CONFIG, azure, TYPICAL } from './typical-documents.ts';

const WIDER = { pods: [pod('10.128.0.0/13')] };
const azureWith = (settings) => azure(JSON.stringify({ ...settings, ...AZURE_CONFIG }, null, 1));

it('has no rule id in two tables', () => {
  const tables = [
    SCHEMA_RULES,
    PIPELINE_RULES,
    ...MANAGED_KINDS.map(({ rules }) => rules),
    MANAGED_SERVICE_RULES,
    FLEET_RULES,
  ];
  expect(Object.keys(RULES)).toEqual(tables.flatMap(Object.keys));
});

it('returns the tidied document without defaults', () => {
  const plain = cluster({ ovn: {} });
  const pasted = { ...plain, labels: null, network: { kind: 'Network', status: {}, ...plain.network } };
  expect(evaluate({ cluster: pasted }).document).toEqual(plain);
});

it('stops at a schema error', () => {
  const { verdict } = evaluate({ cluster: cluster({ pods: [], ovn: { mtu: 'big' } }) });
  expect(verdict).toEqual({ valid: false, errors: [expect.objectContaining({ layer: 'schema' })], warnings: [] });
});

it('renders despite change and hazard errors, which come in the order of their layers', () => {
  const { verdict } = evaluate({ cluster: cluster({ services: ['172.30.0.1/16'] }), previous: cluster() });
  expect(verdict.errors.map(({ layer }) => layer)).toEqual(['change', 'hazard']);
  expect(verdict).toMatchObject({ valid: false, rendered: { cloudConf: null }, capacity: { families: [{}] } });
});

it('orders the objects so that each finds what it refers to', () => {
  const { objects } = evaluate({ cluster: TYPICAL.azure }).verdict.rendered;
  expect(objects.map(({ apiVersion, kind }) => `${apiVersion} ${kind}`)).toEqual([
    'config.openshift.io/v1 Network',
    'operator.openshift.io/v1 Network',
    'v1 ConfigMap',
    'config.openshift.io/v1 Infrastructure',
    'v1 ConfigMap',
  ]);
});

it('forces the change layer only', () => {
  const document = cluster({ services: ['172.30.0.1/16'], ovn: { mtu: 5 } });
  const { errors, warnings } = judge(document, { previous: cluster({ ovn: { mtu: 5 } }), force: true });
  expect(errors).toEqual(['ovn-mtu', 'hazard-host-bits']);
  expect(warnings).toEqual(['change-service']);
});

it('waives hazards only, and warns of any other id', () => {
  const { errors, warnings } = evaluate({
    cluster: cluster({ pods: [], waive: ['cluster-count', 'hazard-hostbits'] }),
  }).verdict;
  expect(errors.map(({ rule }) => rule)).toEqual(['cluster-count']);
  expect(warnings).toMatchObject([
    { rule: 'waive-unknown', path: 'waive[0]' },
    { rule: 'waive-unknown', message: expect.stringContaining('hazard-host-bits') },
  ]);
});

describe('the state that a change starts from', () => {
  it('is the report before any revision', () => {
    expect(judge(cluster(), { previous: cluster(WIDER), applied: cluster(WIDER), live: report() })).toEqual(CLEAN);
  });

  it('is the applied revision before the last one', () => {
    expect(judge(cluster(), { previous: cluster(WIDER), applied: cluster() })).toEqual(CLEAN);
  });

  it('is the last revision where the report has no Networks', () => {
    expect(judge(cluster(), { previous: cluster(WIDER), live: {} })).toEqual(refused('change-expand'));
  });

  it('includes the facts of the installation', () => {
    expect(judge(cluster(), { live: { infrastructure: on('AWS') } })).toEqual(refused('install-fact'));
  });
});

describe('the target', () => {
  const unstated = cluster({ release: undefined });
  const onGcp = cluster({ ...DUAL, infrastructure: on('GCP') });

  it.each([
    ['4.18.7', '4.18'],
    ['5.0.1', '5.0'],
  ])('follows a cluster on %s', (release, expected) => {
    const { verdict, document, target } = evaluate({ cluster: unstated, live: { release } });
    expect([target.release, document.release, verdict.warnings]).toEqual([expected, undefined, []]);
  });

  it.each([
    [{}, ['dual-stack-platform']],
    [{ featureSet: 'TechPreviewNoUpgrade' }, []],
    [{ featureSet: 'Default', featureGates: { GCPDualStackInstall: true, Unheard: true } }, []],
    [{ featureSet: 'TechPreviewNoUpgrade', featureGates: { GCPDualStackInstall: false } }, ['dual-stack-platform']],
  ])('has the gates of a cluster that reports %j', (live, errors) => {
    expect(judge(onGcp, { live })).toEqual(refused(...errors));
  });

  it.each([
    [{ release: '4.21' }, { release: '4.20.0' }],
    [{ featureSet: 'TechPreviewNoUpgrade' }, { featureSet: 'Default' }],
    [
      { featureSet: 'CustomNoUpgrade', featureGates: { NoOverlayMode: true } },
      { featureGates: { NoOverlayMode: false } },
    ],
  ])('warns where %j disagrees with a report of %j', (stated, live) => {
    expect(judge(cluster(stated), { live })).toEqual(warned('live-target'));
  });

  it.each([
    [{ release: '4.19' }, { release: '4.18.9' }, ['live-schema']],
    [{ release: '4.19' }, { release: '4.20.1' }, []],
    [{ release: '4.19' }, { release: '4.18.9', featureSet: 'TechPreviewNoUpgrade' }, []],
    [{ release: '4.18', featureSet: 'TechPreviewNoUpgrade' }, { featureSet: '' }, ['live-schema']],
    [{ release: '4.18', featureSet: 'TechPreviewNoUpgrade' }, { release: '4.18.9' }, []],
    [
      { release: '4.18', featureSet: 'TechPreviewNoUpgrade' },
      { featureGates: { AdditionalRoutingCapabilities: false } },
      ['live-schema'],
    ],
  ])('holds a gated field under %j to a report of %j', (stated, live, rules) => {
    const operator = { additionalRoutingCapabilities: { providers: ['FRR'] } };
    const { errors } = evaluate({ cluster: cluster({ ...stated, operator }), live }).verdict;
    expect(errors.map(({ rule }) => rule)).toEqual(rules);
  });
});

describe('an inline credential', () => {
  const previous = azureWith({ aadClientSecret: 'first-secret' });
  const rule = 'hazard-inline-secret';

  it('stays a warning when the file around it is edited', () => {
    const edited = azureWith({ vmType: 'standard', aadClientSecret: 'first-secret' });
    expect(judge(edited, { previous })).toEqual(warned(rule));
    expect(judge(edited, { live: previous })).toEqual(warned(rule));
  });

  it('is a new hazard when its value changes', () => {
    expect(judge(azureWith({ aadClientSecret: 'second-secret' }), { previous })).toEqual(refused(rule));
  });
});

describe('the bytes that an older version rendered', () => {
  const input = { previous: TYPICAL.azure, previousCloudConf: 'as rendered then' };

  it('stand while no input of stage 1 changes', () => {
    const { rendered } = evaluate({ cluster: { ...TYPICAL.azure, labels: {} }, ...input }).verdict;
    expect(rendered.cloudConf).toBe('as rendered then');
    expect(rendered.objects.at(-1).data).toEqual({ 'cloud.conf': 'as rendered then' });
  });

  it('give way to an edit', () => {
    const edited = azureWith({ vmType: 'standard' });
    expect(evaluate({ cluster: edited, ...input }).verdict.rendered.cloudConf).toBe(edited.cloudConfig.data.config);
  });
});
