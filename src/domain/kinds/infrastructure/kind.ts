import { objectOf } from '../../cluster/kinds.ts';
import { INSTALLER_SOURCE, OBSERVED } from '../../cluster/refs.ts';
import { objectAt, present, textAt } from '../../json/value.ts';
import { optional } from '../../schema/engine/define.ts';
import type { ManagedKind } from '../kind.ts';
import { checkCloudChange } from './change.ts';
import { infrastructureImpact } from './impact.ts';
import { infrastructure } from './schema.ts';
import { writableSpec } from './writable.ts';

/** Operators read Infrastructure to make cloud.conf, so the cloud config runs their checks and works out that impact. */
export const infrastructureKind: ManagedKind<'infrastructure'> = {
  schemas: {
    infrastructure: optional(infrastructure, 'Infrastructure.config.openshift.io: the platform and its install facts.'),
  },
  ratchets: true,
  pasted: { infrastructure: [] },
  rules: {},
  ruleOfSchemaError: () => undefined,
  check({ document, live, applied, previous }) {
    const reported = { infrastructure: objectAt(live, 'infrastructure') };
    const baseline = [reported, applied, previous].find((source) => source?.infrastructure);
    const spec = writableSpec(document);
    return {
      errors: baseline ? checkCloudChange(baseline, document) : [],
      warnings: [],
      prerequisites: [],
      objects: spec ? [objectOf(OBSERVED.infrastructure, { spec })] : [],
      rendered: {},
    };
  },
  managedParts: (document) => (document.infrastructure ? ['infrastructure'] : []),
  impact: infrastructureImpact,
  redact: () => ({}),
  redactRendered: (rendered) => rendered,
  adopt: ({ infrastructure }) => ({ infrastructure }),
  manifestReaders: () => ({
    'Infrastructure.config.openshift.io': ({ spec, status }) => ({
      parts: { infrastructure: { spec, status } },
      name: /^https:\/\/api\.([^.]+)\./.exec(textAt(status, 'apiServerURL') ?? '')?.[1],
    }),
  }),
  fromInstallConfig({ platform, topology, installed: { spec, status } }) {
    if (!platform) return present(topology) ? { infrastructure: { status: topology } } : {};
    const { type, key, cloudProvider } = platform;
    const platformSpec = { type, ...(key && { [key]: spec }) };
    return {
      infrastructure: {
        spec: { cloudConfig: cloudProvider ? INSTALLER_SOURCE : undefined, platformSpec },
        status: { ...topology, platformStatus: { type, ...(key && { [key]: status }) } },
      },
    };
  },
  trimImport: () => ({}),
  referenced: () => [],
};
