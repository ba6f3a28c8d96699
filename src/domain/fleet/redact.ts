import { REDACTED, redactCloudConfig, redactText } from '../cloud/secrets.ts';
import type { ClusterDocument } from '../document.ts';
import { isObject, sameJson } from '../json.ts';
import type { Rendered } from '../verdict.ts';

export function holdsSecrets(document: Pick<ClusterDocument, 'cloudConfig'>): boolean {
  return !sameJson(redactCloudConfig(document.cloudConfig), document.cloudConfig);
}

/** `hideVars` is for a cluster that holds secrets: a profile may have taken any of them from a variable. */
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

export function redactRendered(rendered: Rendered): Rendered {
  return {
    ...rendered,
    cloudConf: rendered.cloudConf && redactText(rendered.cloudConf),
    ccmConf: rendered.ccmConf && redactText(rendered.ccmConf),
    objects: rendered.objects.map((object) => (object.kind === 'ConfigMap' ? redactCloudConfig(object) : object)),
  };
}
