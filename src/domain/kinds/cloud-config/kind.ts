// `cloudConfig` as a managed kind. `cloud-conf/source.ts` explains the source and the two stages.

import { z } from 'zod';
import { CLOUD_RULES } from '../../cloud-conf/rules.ts';
import { sourceNameIn, sourceOf } from '../../cloud-conf/source.ts';
import type { ClusterDocument } from '../../cluster/document.ts';
import { dnsLabel, dnsSubdomain, textUpTo } from '../../cluster/formats.ts';
import { INSTALLER_SOURCE_NAME, SOURCE_NAMESPACE, sourceConfigMap } from '../../cluster/refs.ts';
import { type Finding, memberOf } from '../../findings/finding.ts';
import { discreetKey, quote } from '../../findings/wording.ts';
import { fieldsOf, type JsonObject, MAX_CONFIG_MAP_BYTES, objectAt, textAt } from '../../json/value.ts';
import { constrained, optional, text } from '../../schema/define.ts';
import type { Constraint } from '../../schema/shape.ts';
import type { CheckInput, CheckResult, ImportedObject, ManagedKind } from '../kind.ts';
import { cloudConfigImpact } from './impact.ts';
import { cloudPartsOf, renderedCopies, sourceObjects } from './objects.ts';
import { redactCloudConfig, redactRenderedFiles } from './redact.ts';
import { credentialsOf, renderCloud } from './render.ts';

const fileName = textUpTo(253).regex(
  /^(?!\.$|\.\.)[\w.-]+$/,
  'letters, digits, "-", "_" and ".", but neither "." alone nor ".." at the start',
);

/** Go's decoder skips line breaks, and requires the padding. */
const base64 = text.refine((encoded) => {
  const joined = encoded.replace(/[\r\n]/g, '');
  return joined.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(joined);
}, 'base64 with its padding');

const fitsConfigMap: Constraint = {
  kind: 'bound',
  rule: 'schema-limit',
  check({ value }) {
    const { data, binaryData } = sourceOf({ cloudConfig: fieldsOf(value) });
    const sizes = [
      ...[...data.values()].map((file) => Buffer.byteLength(file)),
      ...[...binaryData.values()].map((encoded) => Math.floor((encoded.replace(/[\r\n=]/g, '').length * 3) / 4)),
    ];
    const bytes = sizes.reduce((sum, size) => sum + size, 0);
    if (bytes <= MAX_CONFIG_MAP_BYTES) return undefined;
    return `The files come to ${bytes} bytes, and a ConfigMap holds at most ${MAX_CONFIG_MAP_BYTES} (1 MiB). Shorten or remove some.`;
  },
};

const eachFileOnce: Constraint = {
  kind: 'bound',
  rule: 'schema-duplicate',
  check({ value }) {
    const data = objectAt(value, 'data') ?? {};
    const twice = Object.keys(objectAt(value, 'binaryData') ?? {}).find((key) => Object.hasOwn(data, key));
    return twice && `The key ${quote(discreetKey(twice))} is in both data and binaryData. Remove one of them.`;
  },
};

const destination = z.strictObject({
  namespace: optional(dnsLabel, 'Its namespace. Absent means fleetconf.'),
  name: optional(dnsSubdomain, 'Its name. Absent means cloud-conf.'),
});

const cloudConfig = constrained(
  z.strictObject({
    data: optional(z.record(fileName, text), 'The text files, by key.'),
    binaryData: optional(z.record(fileName, base64), 'The binary files in base64, by key.'),
    renderTo: optional(
      z.union([destination, z.literal(false)]),
      'The ConfigMap that gets the rendered cloud.conf, or false for none.',
      { typeHint: 'Give a namespace and a name, or write false for no ConfigMap.' },
    ),
  }),
  fitsConfigMap,
  eachFileOnce,
);

export const cloudConfigKind: ManagedKind<'cloudConfig', 'cloudConf' | 'ccmConf'> = {
  schemas: { cloudConfig: optional(cloudConfig, 'The source ConfigMap in openshift-config.', { confidential: true }) },
  ratchets: false,
  pasted: { cloudConfig: [] },
  rules: CLOUD_RULES,
  ruleOfSchemaError: () => undefined,
  check: checkCloudConfig,
  managedParts: (document) => (document.cloudConfig ? ['cloudConfig'] : []),
  impact: cloudConfigImpact,
  redact: ({ cloudConfig }) => (cloudConfig ? { cloudConfig: redactCloudConfig(cloudConfig) } : {}),
  redactRendered: redactRenderedFiles,
  // Adoption must change nothing, and the default `renderTo` would create a ConfigMap.
  adopt: (observed, current) => ({
    cloudConfig: { ...observed.cloudConfig, renderTo: current.cloudConfig?.renderTo ?? false },
  }),
  manifestReaders(objects) {
    const infrastructure = objects.find((object) => textAt(object, 'kind') === 'Infrastructure');
    const sourceName = sourceNameIn(infrastructure) ?? INSTALLER_SOURCE_NAME;
    return { ConfigMap: (object) => importConfigMap(object, sourceName) };
  },
  fromInstallConfig: () => ({}),
  trimImport: () => ({}),
  referenced: ({ infrastructure }, options) => [
    sourceConfigMap(options.sourceConfigMap ?? sourceNameIn(infrastructure) ?? INSTALLER_SOURCE_NAME),
  ],
};

function importConfigMap({ metadata, data, binaryData }: JsonObject, sourceName: string): ImportedObject {
  const [name, namespace = SOURCE_NAMESPACE] = [textAt(metadata, 'name'), textAt(metadata, 'namespace')];
  if (name === sourceName && namespace === SOURCE_NAMESPACE) return { parts: { cloudConfig: { data, binaryData } } };
  const isOutput = name === 'kube-cloud-config' || name === 'cloud-conf';
  const why = isOutput ? 'an operator renders it; import its source,' : 'the cloud config is in';
  return { omitted: [{ path: '', reason: `${why} ${SOURCE_NAMESPACE}/${sourceName}` }] };
}

function checkCloudConfig(input: CheckInput): CheckResult<'cloudConf' | 'ccmConf'> {
  const { document, target, live, applied, previous } = input;
  const { errors, warnings, cloudConf: fresh, ccmConf } = renderCloud(document, target);
  const cloudConf = keptCloudConf(fresh, input);
  let tests: ((hazard: Finding) => boolean)[] | undefined;
  return {
    errors,
    warnings,
    hadHazard(hazard: Finding): boolean {
      tests ??= [previous, applied, live && cloudPartsOf(live)].flatMap((earlier) =>
        earlier ? hadHazardIn(earlier, input) : [],
      );
      return tests.some((had) => had(hazard));
    },
    // The config operator fails while Infrastructure names a ConfigMap that does not exist.
    prerequisites: sourceObjects(document),
    objects: renderedCopies(document, cloudConf),
    rendered: { cloudConf, ccmConf },
  };
}

/**
 * Keeps the stored cloud.conf where the previous document renders to the same bytes as the new one. A change in
 * fleetconf's own renderer then cannot reboot the nodes.
 */
function keptCloudConf(fresh: string | null, { previous, previousCloudConf, target }: CheckInput): string | null {
  if (!previous || previousCloudConf === undefined || previousCloudConf === fresh || fresh === null) return fresh;
  return renderCloud(previous, target).cloudConf === fresh ? previousCloudConf : fresh;
}

/** Returns a test of whether `earlier` had a hazard that the checked document has. */
function hadHazardIn(earlier: ClusterDocument, { document, target }: CheckInput): (hazard: Finding) => boolean {
  const had = memberOf(renderCloud(earlier, target).errors);
  // A finding's key never holds the credential, so the keys cannot tell a new credential from an old one.
  const known = new Set(credentialsOf(earlier));
  const noNewCredential = credentialsOf(document).every((credential) => known.has(credential));
  return (hazard) => had(hazard) && (hazard.rule !== 'hazard-inline-secret' || noNewCredential);
}
