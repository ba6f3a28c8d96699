import { MAX_CONFIG_MAP_BYTES } from '../limits.ts';
import { utf8Length } from '../schema/go-formats.ts';
import { quote } from '../wording.ts';
import { CloudFile } from './file.ts';
import { checkSize } from './formats/faults.ts';
import type { Context, Platform } from './platforms/platform.ts';
import { decodeBase64 } from './secrets.ts';
import { CLOUD_CONF } from './source.ts';

export interface Stages {
  cloudConf: string | null;
  ccmConf: string | null;
}

export const NOTHING_RENDERED: Stages = { cloudConf: null, ccmConf: null };

const KEY_PATH = 'infrastructure.spec.cloudConfig.key';

/** Passes the source through both operators. `context.source` is empty where Infrastructure names none. */
export function runStages(platform: Platform, context: Context): Stages {
  const { source, report } = context;
  const chosen = fileAt(context, source.key);
  // Stage 1 carries every other key along, and so one that already has the name of its output.
  const carried = source.key === CLOUD_CONF ? undefined : fileAt(context, CLOUD_CONF);
  const nothing = new CloudFile(report, 'cloudConfig', undefined);

  const input = chosen ?? nothing;
  const rewritten = platform.stage1 ? platform.stage1(input, context) : input;
  if (!rewritten) return NOTHING_RENDERED;
  const first = rewritten.given ? rewritten : carried;
  const isBinary = source.binaryData.has(rewritten.given ? source.key : CLOUD_CONF);
  if (chosen && carried) checkClash(platform, context);
  if (!chosen && source.managed) checkMissingKey(context, rewritten.given, carried !== undefined);

  const fromSource = source.data.has(CLOUD_CONF)
    ? (carried ?? chosen)
    : source.data.has(source.key)
      ? chosen
      : undefined;
  const second = platform.stage1 ? (isBinary ? undefined : first) : fromSource;
  const failure = missingFileFailure(platform, context, !first || isBinary, !second);
  if (failure) reportMissingFile(context, failure);
  const ccmConf = failure && source.managed ? undefined : platform.stage2?.(second ?? nothing, context);
  const cloudConf = platform.publishesStage2?.(context.target) ? ccmConf : first?.text;
  // Only a long text is worth encoding: a UTF-16 unit takes at most three bytes.
  for (const text of [cloudConf, ccmConf])
    if (text && text.length * 3 > MAX_CONFIG_MAP_BYTES) checkSize(utf8Length(text));
  return { cloudConf: cloudConf ?? null, ccmConf: ccmConf ?? null };
}

function fileAt({ source, report }: Context, key: string): CloudFile | undefined {
  const text = source.data.get(key);
  if (text !== undefined) return new CloudFile(report, `cloudConfig.data.${key}`, text);
  const encoded = source.binaryData.get(key);
  if (encoded === undefined) return undefined;
  const bytes = Uint8Array.from(decodeBase64(encoded) ?? '', (byte) => byte.charCodeAt(0));
  const decoded = new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes);
  return new CloudFile(report, `cloudConfig.binaryData.${key}`, decoded);
}

function checkClash(platform: Platform, { source, report }: Context): void {
  const inData = source.data.has(CLOUD_CONF);
  const path = `cloudConfig.${inData ? 'data' : 'binaryData'}.${CLOUD_CONF}`;
  const renaming = `Stage 1 renames ${quote(source.key)} to cloud.conf`;
  if (inData !== source.data.has(source.key)) {
    report.refuse('cloud-key-clash', path, `${renaming}, which would then be in both data and binaryData. Keep one.`);
  } else if (platform.stage2 && !platform.stage1) {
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
    report.refuse('hazard-cloud-config-ignored', KEY_PATH, `${missing}, ${outcome}. Name the key that holds the file.`);
  } else if (hasCloudConf) {
    report.warn('cloud-key-missing', KEY_PATH, `${missing}, so its cloud.conf is used. Name that key.`);
  }
}

/** Who fails, and how, for want of a file in `data`. */
function missingFileFailure(
  platform: Platform,
  { source }: Context,
  nodesLackFile: boolean,
  stage2LacksFile: boolean,
): string | undefined {
  if (platform.stage2 && stage2LacksFile && source.key) return 'Stage 2 fails';
  const isEmpty = source.data.size + source.binaryData.size === 0;
  const needed = platform.nodesNeedFile || (source.managed && isEmpty);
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
