import { CloudFile } from '../../cloud-conf/file.ts';
import { CloudFindings } from '../../cloud-conf/rules.ts';
import { findCredentials, REDACTED, secretName } from '../../cloud-conf/secrets.ts';
import {
  CLOUD_CONF,
  type CloudSource,
  decodeBase64,
  decodeFile,
  sourceNameIn,
  sourceOf,
} from '../../cloud-conf/source.ts';
import type { ClusterDocument, ReleaseAndGates } from '../../cluster/document.ts';
import { INSTALLER_SOURCE_NAME, SOURCE_NAMESPACE } from '../../cluster/refs.ts';
import type { Findings } from '../../findings/finding.ts';
import { quote } from '../../findings/wording.ts';
import { isPemBundle, unreadCertificate } from '../../formats/pem.ts';
import { checkSize, TooLargeError } from '../../formats/syntax.ts';
import { MAX_CONFIG_MAP_BYTES } from '../../json/value.ts';
import { embeddingFault } from '../../nodes/files.ts';
import type { CloudProvider, RenderContext } from '../../platforms/platform.ts';
import { cloudProviderOf } from '../../platforms/registry.ts';
import { platformOf, traitsOfPlatform } from '../../platforms/traits.ts';
import { hasFeature } from '../../releases/releases.ts';
import { checkInfrastructure } from '../infrastructure/check.ts';
import { renderTarget } from './objects.ts';

/** The files that stage 1 makes for the nodes and stage 2 for the cloud controller manager. */
interface Stages {
  cloudConf: string | null;
  ccmConf: string | null;
}

const NOTHING_RENDERED: Stages = { cloudConf: null, ccmConf: null };

/** Runs both stages, and returns their files with all that their operators would refuse. Hazards count as errors. */
export function renderCloud(document: ClusterDocument, target: ReleaseAndGates): Findings & Stages {
  const report = new CloudFindings();
  const source = sourceOf(document);
  const provider = cloudProviderOf(platformOf(document.infrastructure));
  const named = source.name ? source : { ...source, data: new Map(), binaryData: new Map() };
  const context: RenderContext = { document, target, source: named, report };

  for (const file of sourceFiles(source)) checkSecrets(file, provider, report);
  checkRenderTo(document, report);
  checkInfrastructure(provider, context);
  for (const [key, text] of source.data) {
    const unread = isPemBundle(key, text) && unreadCertificate(text);
    if (unread) report.refuse('hazard-unread-certificate', `cloudConfig.data.${key}`, unread);
  }
  if (source.given && !source.name) {
    const message =
      'Infrastructure names no ConfigMap, so this cloud config is neither rendered nor written. ' +
      'Set infrastructure.spec.cloudConfig; the installer uses {name: cloud-provider-config, key: config}.';
    report.warn('cloud-source-unnamed', 'cloudConfig', message);
  }
  const isUnmanaged = source.name !== '' && !source.given;
  const stages = isUnmanaged ? NOTHING_RENDERED : renderWithinLimit(provider, context);
  return { errors: report.errors, warnings: report.warnings, ...stages };
}

interface SourceFile {
  path: string;
  key: string;
  text: string;
}

function sourceFiles({ data, binaryData }: CloudSource): SourceFile[] {
  return [
    ...[...data].map(([key, text]) => ({ path: `cloudConfig.data.${key}`, key, text })),
    ...[...binaryData].map(([key, text]) => ({
      path: `cloudConfig.binaryData.${key}`,
      key,
      text: decodeBase64(text) ?? '',
    })),
  ];
}

/** Returns the text of every credential in the document's source. */
export function credentialsOf(document: ClusterDocument): string[] {
  return sourceFiles(sourceOf(document)).flatMap(({ key, text }) => {
    const found = findCredentials(text).map(({ start, end }) => text.slice(start, end));
    return text && secretName(key) ? [text, ...found] : found;
  });
}

const EXPOSURE = 'OpenShift copies it to other ConfigMaps and to a world-readable file on every node';
const WAY_OUT = 'Move it to a Secret, or waive hazard-inline-secret.';

function checkSecrets(
  { path, key, text }: SourceFile,
  provider: CloudProvider | undefined,
  report: CloudFindings,
): void {
  const file = new CloudFile(report, path, text);
  if (text.includes(REDACTED)) {
    const message = `${REDACTED} stands for a credential that was hidden from you. Start from an unredacted copy.`;
    file.refuse('cloud-redacted', text.indexOf(REDACTED), message);
    return;
  }
  if (text && secretName(key))
    file.refuse('hazard-inline-secret', undefined, `this key holds a credential. ${WAY_OUT}`);
  for (const { name, start, commented } of findCredentials(text)) {
    if (name === 'user' && !provider?.userIsCredential) continue;
    const fault = `holds a credential (${name}). ${EXPOSURE}`;
    if (commented) file.warn('cloud-commented-secret', start, `a comment ${fault}. Remove it.`);
    else file.refuse('hazard-inline-secret', start, `the file ${fault}. ${WAY_OUT}`, name);
  }
}

const RESERVED_NAMESPACE = /^(?:openshift$|openshift-|kube-)/;
/** Controllers maintain these ConfigMaps in every namespace. */
const PUBLISHED_EVERYWHERE = ['kube-root-ca.crt', 'openshift-service-ca.crt'];

function checkRenderTo(document: ClusterDocument, report: CloudFindings): void {
  const target = renderTarget(document);
  if (!target) return;
  const { name, namespace } = target;
  const sources = [INSTALLER_SOURCE_NAME, sourceNameIn(document.infrastructure)];
  // openshift-config is the one namespace of OpenShift's that is meant for an admin's objects.
  const isAdmins = namespace === SOURCE_NAMESPACE;
  const isSource = isAdmins && sources.includes(name);
  if (!isSource && !PUBLISHED_EVERYWHERE.includes(name) && (isAdmins || !RESERVED_NAMESPACE.test(namespace))) return;
  const owner = isSource ? 'is the source, which the rendered file must not feed' : "belongs to OpenShift's operators";
  const message = `${quote(`${namespace}/${name}`)} ${owner}. Name a ConfigMap in a namespace of your own, or set renderTo to false.`;
  report.refuse('cloud-render-to', 'cloudConfig.renderTo', message);
}

const KEY_PATH = 'infrastructure.spec.cloudConfig.key';

function renderWithinLimit(provider: CloudProvider | undefined, context: RenderContext): Stages {
  try {
    return runStages(provider, context);
  } catch (error) {
    if (!(error instanceof TooLargeError)) throw error;
    const message = `The rendered file is over the ${MAX_CONFIG_MAP_BYTES} bytes that a ConfigMap holds. Shorten it.`;
    context.report.refuse('cloud-size', 'cloudConfig', message);
    return NOTHING_RENDERED;
  }
}

/** Passes the source through both operators. `context.source` is empty where Infrastructure names no ConfigMap. */
function runStages(provider: CloudProvider | undefined, context: RenderContext): Stages {
  const { source, report } = context;
  const named = fileAt(context, source.key);
  // Stage 1 copies every other key to its output, including a key that is already called cloud.conf.
  const copied = source.key === CLOUD_CONF ? undefined : fileAt(context, CLOUD_CONF);
  const noFile = new CloudFile(report, 'cloudConfig', undefined);

  const rewritten = provider?.nodeConfig ? provider.nodeConfig(named ?? noFile, context) : (named ?? noFile);
  if (!rewritten) return NOTHING_RENDERED;
  const nodeFile = rewritten.given ? rewritten : copied;
  const isBinary = source.binaryData.has(rewritten.given ? source.key : CLOUD_CONF);
  if (named && copied) checkClash(provider, context);
  if (!named && source.managed) checkMissingKey(context, rewritten.given, copied !== undefined);

  // Stage 2 reads only `data`: that of stage 1's output where stage 1 rewrites, and else the source's, cloud.conf first.
  const ccmKey = [CLOUD_CONF, source.key].find((key) => source.data.has(key));
  const fromSource = ccmKey === undefined ? undefined : fileAt(context, ccmKey);
  const ccmInput = provider?.nodeConfig ? (isBinary ? undefined : nodeFile) : fromSource;
  const failure = missingFileFailure(provider, context, !nodeFile || isBinary, !ccmInput);
  if (failure) reportMissingFile(context, failure);
  const ccmConf = failure && source.managed ? undefined : provider?.ccmConfig(ccmInput ?? noFile, context);

  const gate = traitsOfPlatform(platformOf(context.document.infrastructure)).nodesGetCcmConfig;
  const cloudConf = gate && hasFeature(context.target, gate) ? ccmConf : nodeFile?.text;
  for (const text of [cloudConf, ccmConf]) checkSize(Buffer.byteLength(text ?? ''));
  const fault = embeddingFault(cloudConf ?? '');
  if (fault) (named ?? copied ?? noFile).refuse('hazard-unrenderable', undefined, fault.message, fault.sort);
  return { cloudConf: cloudConf ?? null, ccmConf: ccmConf ?? null };
}

function fileAt({ source, report }: RenderContext, key: string): CloudFile | undefined {
  const text = source.data.get(key);
  if (text !== undefined) return new CloudFile(report, `cloudConfig.data.${key}`, text);
  const encoded = source.binaryData.get(key);
  if (encoded === undefined) return undefined;
  return new CloudFile(report, `cloudConfig.binaryData.${key}`, decodeFile(encoded));
}

/** The source has a key cloud.conf beside the key that Infrastructure names. */
function checkClash(provider: CloudProvider | undefined, { source, report }: RenderContext): void {
  const inData = source.data.has(CLOUD_CONF);
  const path = `cloudConfig.${inData ? 'data' : 'binaryData'}.${CLOUD_CONF}`;
  const renaming = `Stage 1 renames ${quote(source.key)} to cloud.conf`;
  if (inData !== source.data.has(source.key)) {
    report.refuse('cloud-key-clash', path, `${renaming}, which would then be in both data and binaryData. Keep one.`);
  } else if (provider && !provider.nodeConfig) {
    const outcome = 'but stage 2 prefers this key, so nodes and the cloud controller manager get different files';
    report.warn('cloud-key-clash', path, `${renaming}, ${outcome}. Keep one.`);
  } else {
    report.warn('cloud-key-clash', path, `${renaming}, which overwrites this key. Keep one.`);
  }
}

function checkMissingKey({ source, report }: RenderContext, rendersAnyway: boolean, hasCloudConf: boolean): void {
  const missing = `The cloud config has no key ${quote(source.key)}`;
  if (rendersAnyway) {
    const message = `${missing}, so stage 1 renders a file with none of its settings. Name the key that holds the file.`;
    report.refuse('hazard-cloud-config-ignored', KEY_PATH, message, quote(source.key));
  } else if (hasCloudConf) {
    report.warn('cloud-key-missing', KEY_PATH, `${missing}, so its cloud.conf is used. Name that key.`);
  }
}

/** Says which program fails because `data` lacks the file, as the start of a message. */
function missingFileFailure(
  provider: CloudProvider | undefined,
  { source }: RenderContext,
  nodesLackFile: boolean,
  ccmLacksFile: boolean,
): string | undefined {
  if (provider && ccmLacksFile && source.key) return 'Stage 2 fails';
  if (provider?.ccmNeedsFile && !source.name) return 'The cloud controller manager fails';
  const isEmpty = source.data.size + source.binaryData.size === 0;
  const needed = provider?.nodesNeedFile || (source.managed && isEmpty);
  return nodesLackFile && needed ? 'The machine config operator fails' : undefined;
}

function reportMissingFile({ source, report }: RenderContext, failure: string): void {
  const key = quote(source.key);
  if (!source.managed) {
    const wayOut = 'Give it in cloudConfig, or name the ConfigMap in infrastructure.spec.cloudConfig.';
    report.warn('cloud-key-missing', 'cloudConfig', `${failure} if this cluster has no cloud config. ${wayOut}`);
  } else if (source.binaryData.has(source.key)) {
    const path = `cloudConfig.binaryData.${source.key}`;
    report.refuse('cloud-key-missing', path, `${failure}, since it reads only data. Move ${key} there, as text.`);
  } else {
    const message = `${failure}, since cloudConfig.data has no key ${key}. Add it, or name the key that holds the file.`;
    report.refuse('cloud-key-missing', KEY_PATH, message);
  }
}
