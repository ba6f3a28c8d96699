import { CloudFile } from '../../cloud-conf/file.ts';
import { CLOUD_CONF } from '../../cloud-conf/source.ts';
import { quote } from '../../findings/wording.ts';
import { checkSize } from '../../formats/faults.ts';
import { utf8Length } from '../../formats/go-formats.ts';
import { MAX_CONFIG_MAP_BYTES } from '../../json/limits.ts';
import { embeddingFault } from '../../nodes/embedding.ts';
import { platformOf } from '../../platforms/facts.ts';
import type { CloudProvider, Context } from '../../platforms/platform.ts';
import { traitsOfPlatform } from '../../platforms/traits.ts';
import { hasFeature } from '../../releases/releases.ts';
import { decodeFile } from './objects.ts';

export interface Stages {
  cloudConf: string | null;
  ccmConf: string | null;
}

export const NOTHING_RENDERED: Stages = { cloudConf: null, ccmConf: null };

const KEY_PATH = 'infrastructure.spec.cloudConfig.key';

/** Passes the source through both operators. `context.source` is empty where Infrastructure names none. */
export function runStages(provider: CloudProvider | undefined, context: Context): Stages {
  const { source, report } = context;
  const chosen = fileAt(context, source.key);
  // Stage 1 carries every other key along, and so one that already has the name of its output.
  const carried = source.key === CLOUD_CONF ? undefined : fileAt(context, CLOUD_CONF);
  const nothing = new CloudFile(report, 'cloudConfig', undefined);

  const input = chosen ?? nothing;
  const rewritten = provider?.nodeConfig ? provider.nodeConfig(input, context) : input;
  if (!rewritten) return NOTHING_RENDERED;
  const first = rewritten.given ? rewritten : carried;
  const isBinary = source.binaryData.has(rewritten.given ? source.key : CLOUD_CONF);
  if (chosen && carried) checkClash(provider, context);
  if (!chosen && source.managed) checkMissingKey(context, rewritten.given, carried !== undefined);

  const fromSource = source.data.has(CLOUD_CONF)
    ? (carried ?? chosen)
    : source.data.has(source.key)
      ? chosen
      : undefined;
  const second = provider?.nodeConfig ? (isBinary ? undefined : first) : fromSource;
  const failure = missingFileFailure(provider, context, !first || isBinary, !second);
  if (failure) reportMissingFile(context, failure);
  const ccmConf = failure && source.managed ? undefined : provider?.ccmConfig(second ?? nothing, context);
  const gate = traitsOfPlatform(platformOf(context.document.infrastructure)).nodesGetCcmConfig;
  const cloudConf = gate && hasFeature(context.target, gate) ? ccmConf : first?.text;
  // Only a long text is worth encoding: a UTF-16 unit takes at most three bytes.
  for (const text of [cloudConf, ccmConf])
    if (text && text.length * 3 > MAX_CONFIG_MAP_BYTES) checkSize(utf8Length(text));
  const fault = embeddingFault(cloudConf ?? '');
  if (fault) (chosen ?? carried ?? nothing).refuse('hazard-unrenderable', undefined, fault.message, fault.sort);
  return { cloudConf: cloudConf ?? null, ccmConf: ccmConf ?? null };
}

function fileAt({ source, report }: Context, key: string): CloudFile | undefined {
  const text = source.data.get(key);
  if (text !== undefined) return new CloudFile(report, `cloudConfig.data.${key}`, text);
  const encoded = source.binaryData.get(key);
  if (encoded === undefined) return undefined;
  return new CloudFile(report, `cloudConfig.binaryData.${key}`, decodeFile(encoded));
}

function checkClash(provider: CloudProvider | undefined, { source, report }: Context): void {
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

function checkMissingKey({ source, report }: Context, rendersAnyway: boolean, hasCloudConf: boolean): void {
  const missing = `The cloud config has no key ${quote(source.key)}`;
  if (rendersAnyway) {
    const outcome = 'so stage 1 renders a file with none of its settings';
    report.refuse(
      'hazard-cloud-config-ignored',
      KEY_PATH,
      `${missing}, ${outcome}. Name the key that holds the file.`,
      quote(source.key),
    );
  } else if (hasCloudConf) {
    report.warn('cloud-key-missing', KEY_PATH, `${missing}, so its cloud.conf is used. Name that key.`);
  }
}

/** Who fails, and how, for want of a file in `data`. */
function missingFileFailure(
  provider: CloudProvider | undefined,
  { source }: Context,
  nodesLackFile: boolean,
  ccmLacksFile: boolean,
): string | undefined {
  if (provider && ccmLacksFile && source.key) return 'Stage 2 fails';
  if (provider?.ccmNeedsFile && !source.name) return 'The cloud controller manager fails';
  const isEmpty = source.data.size + source.binaryData.size === 0;
  const needed = provider?.nodesNeedFile || (source.managed && isEmpty);
  return nodesLackFile && needed ? 'The machine config operator fails' : undefined;
}

function reportMissingFile({ source, report }: Context, failure: string): void {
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
