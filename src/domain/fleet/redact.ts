import { REDACTED, redactCloudConfig, redactText } from '../cloud/secrets.ts';
import { CLOUD_CONF } from '../cloud/source.ts';
import type { ClusterDocument, KubeObject } from '../document.ts';
import { SOURCE_NAMESPACE } from '../install/refs.ts';
import { isObject, sameJson } from '../json.ts';
import type { Rendered } from '../verdict.ts';

export function holdsSecrets(document: Pick<ClusterDocument, 'cloudConfig'>): boolean {
  return !sameJson(redactCloudConfig(document.cloudConfig), document.cloudConfig);
}

/** Any variable may hold a credential, for a profile that takes it now or will. */
export function redactDocument<Document extends Pick<ClusterDocument, 'cloudConfig' | 'vars'>>(
  document: Document,
  hideVars: boolean,
): Document {
  const { cloudConfig, vars } = document;
  return {
    ...document,
    ...(cloudConfig && { cloudConfig: redactCloudConfig(cloudConfig) }),
    ...(hideVars && isObject(vars) && { vars: Object.fromEntries(Object.keys(vars).map((name) => [name, REDACTED])) }),
  };
}

/** Rewriting a file can move a credential under a key that does not give it away, so such a file is hidden whole. */
export function redactRendered(rendered: Rendered): Rendered {
  const isConfigMap = ({ kind }: KubeObject): boolean => kind === 'ConfigMap';
  const source = rendered.objects.find((each) => isConfigMap(each) && each.metadata.namespace === SOURCE_NAMESPACE);
  const hasSecrets = !sameJson(redactCloudConfig(source), source);
  const written = isObject(source?.data) ? Object.values(source.data) : [];
  const redact = (text: string | null): string | null =>
    text && (hasSecrets && !written.includes(text) ? REDACTED : redactText(text));

  const cloudConf = redact(rendered.cloudConf);
  const objects = rendered.objects.map((object) => {
    if (object === source) return redactCloudConfig(object);
    return isConfigMap(object) ? { ...object, data: { [CLOUD_CONF]: cloudConf } } : object;
  });
  return { ...rendered, cloudConf, ccmConf: redact(rendered.ccmConf), objects };
}
