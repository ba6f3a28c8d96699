import { CLOUD_RULES } from '../../cloud-conf/rules.ts';
import { REDACTED, redactText } from '../../cloud-conf/secrets.ts';
import { CLOUD_CONF } from '../../cloud-conf/source.ts';
import type { ClusterDocument } from '../../cluster/document.ts';
import { isOfKind, KINDS } from '../../cluster/kinds.ts';
import { INSTALLER_SOURCE_NAME, SOURCE_NAMESPACE, sourceConfigMap } from '../../cluster/refs.ts';
import { fieldsOf, type JsonObject, sameJson, textAt } from '../../json/value.ts';
import type { Rendered } from '../../model/verdict.ts';
import { targetOf } from '../../releases/releases.ts';
import { optional } from '../../schema/engine/define.ts';
import { handlingFor } from '../handling.ts';
import type { ImportedObject, ManagedKind } from '../kind.ts';
import { cloudConfigImpact } from './impact.ts';
import { isSource, sourceNameIn, sourceObjects } from './objects.ts';
import { redactCloudConfig } from './redact.ts';
import { renderCloud } from './render.ts';
import { cloudConfig } from './schema.ts';
import { checkCloudConfig } from './verdict.ts';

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
  redactRendered,
  // Rendering to the default target would be a write that nobody asked for.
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

/**
 * Rewriting a file can respell a secret or move it under another key, so the stages run again on the redacted source.
 * Where that no longer parses, their files are hidden whole.
 */
function redactRendered(rendered: Rendered, shown: ClusterDocument): Rendered {
  const source = rendered.objects.find((each) => isOfKind(each, KINDS.configMap) && isSource(each.metadata, rendered));
  const [shownSource] = sourceObjects(shown);
  const again = sameJson(source, shownSource) ? rendered : renderCloud(shown, targetOf(shown));
  const redact = (stage: 'cloudConf' | 'ccmConf'): string | null =>
    rendered[stage] && redactText(again[stage] ?? REDACTED);

  const cloudConf = redact('cloudConf');
  const objects = rendered.objects.map((object) => {
    if (object === source) return shownSource ?? redactCloudConfig(object);
    return CLOUD_CONF in fieldsOf(object.data) && !handlingFor(rendered.handling, object)
      ? { ...object, data: { [CLOUD_CONF]: cloudConf } }
      : object;
  });
  return { ...rendered, cloudConf, ccmConf: redact('ccmConf'), objects };
}

function importConfigMap({ metadata, data, binaryData }: JsonObject, sourceName: string): ImportedObject {
  const [name, namespace = SOURCE_NAMESPACE] = [textAt(metadata, 'name'), textAt(metadata, 'namespace')];
  if (name === sourceName && namespace === SOURCE_NAMESPACE) return { parts: { cloudConfig: { data, binaryData } } };
  const isOutput = name === 'kube-cloud-config' || name === 'cloud-conf';
  const why = isOutput ? 'an operator renders it; import its source,' : 'the cloud config is in';
  return { omitted: [{ path: '', reason: `${why} ${SOURCE_NAMESPACE}/${sourceName}` }] };
}
