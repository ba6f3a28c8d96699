import type { ClusterDocument } from '../document.ts';
import { formatPath, type Path, sameJson, valueAt } from '../json.ts';
import { targetOf } from '../schema/releases.ts';
import type { Effect, Impact } from '../verdict.ts';
import { platformOf } from './facts.ts';
import { writableSpec } from './objects.ts';
import { awsEndpoints, clearsEndpoints, SPEC_ENDPOINTS } from './platforms/aws-endpoints.ts';
import { SPEC } from './platforms/platform.ts';
import { hasDay2Gate } from './platforms/vsphere.ts';
import { CLOUD_CONF, type Source, sourceOf } from './source.ts';

export interface Side {
  document: ClusterDocument;
  cloudConf: string | null;
  ccmConf: string | null;
}

type Reason = Impact['reasons'][number];
type CloudImpact = Pick<Impact, 'reasons' | 'whitespaceOnly'>;

const REBOOT = 'every node drains and reboots in turn';
const RESTART = "the cloud controller manager's pods restart";
const CA_BUNDLE = 'ca-bundle.pem';
const ENDPOINTS_CHANGE = reason(
  'nodes-reboot',
  formatPath(SPEC_ENDPOINTS),
  `Service endpoints are part of cloud.conf, so ${REBOOT}.`,
);

export function cloudImpact(before: Side, after: Side): CloudImpact {
  const was = sourceOf(before.document);
  const source = sourceOf(after.document);
  if (!source.managed)
    return { reasons: infrastructureReasons(before.document, after.document), whitespaceOnly: false };

  const path = `cloudConfig.${source.binaryData.has(source.key) ? 'binaryData' : 'data'}.${source.key}`;
  if (!was.managed) {
    const message = `The cluster's present cloud config is not known. If this one differs from it by a byte, ${REBOOT}.`;
    return { reasons: [reason('nodes-reboot', path, message)], whitespaceOnly: false };
  }
  const reasons: Reason[] = [];
  const [oldFile, newFile] = [onNodes(before.cloudConf), onNodes(after.cloudConf)];
  const whitespaceOnly = oldFile !== newFile && sameJson(tokensOf(oldFile), tokensOf(newFile));
  if (oldFile !== newFile) {
    const cause = whitespaceOnly ? 'Only white space in cloud.conf changes, yet' : 'cloud.conf changes, so';
    reasons.push(reason('nodes-reboot', path, `${cause} ${REBOOT}.`));
  }
  if (startsClearing(before.document, after.document)) reasons.push(ENDPOINTS_CHANGE);
  if (before.ccmConf !== after.ccmConf) reasons.push(reason('pods-restart', path, `Stage 2 changes, so ${RESTART}.`));
  return { reasons: [...reasons, ...otherKeyReasons(was, source, after.ccmConf !== null)], whitespaceOnly };
}

function reason(effect: Effect, path: string, message: string): Reason {
  return { effect, reversible: true, path, message };
}

function startsClearing(before: ClusterDocument, after: ClusterDocument): boolean {
  return clearsEndpoints(after) && !clearsEndpoints(before);
}

/** The machine config operator embeds the file without its trailing newlines. */
function onNodes(cloudConf: string | null): string {
  const text = cloudConf ?? '';
  let end = text.length;
  while (text[end - 1] === '\n') end--;
  return text.slice(0, end);
}

/** White space within a string, or that splits a word or ends a comment, is more than layout. */
function tokensOf(text: string): string[] {
  const tokens = text.match(/"[^"\n]*"|[#;].*|[\w.-]+|\S/g) ?? [];
  return tokens.map((token) => (token.startsWith('"') ? token : token.replace(/\s/g, '')));
}

/** Stage 2 carries the other keys along, and the pods roll when any of its `data` changes. */
function otherKeyReasons(was: Source, source: Source, hasStage2: boolean): Reason[] {
  const others = ({ data, key }: Source): Map<string, string> =>
    new Map([...data].filter(([name]) => name !== key && name !== CLOUD_CONF));
  const [before, after] = [others(was), others(source)];
  const changed = [...before.keys(), ...after.keys()].filter((key) => before.get(key) !== after.get(key));
  const reasons: Reason[] = [];
  if (changed.includes(CA_BUNDLE)) {
    const message = `The CA bundle is written to the nodes with no reboot${hasStage2 ? `, and ${RESTART}` : ''}.`;
    reasons.push(reason(hasStage2 ? 'pods-restart' : 'none', `cloudConfig.data.${CA_BUNDLE}`, message));
  }
  const other = changed.find((key) => key !== CA_BUNDLE);
  if (other !== undefined && hasStage2) {
    reasons.push(reason('pods-restart', `cloudConfig.data.${other}`, `Stage 2 carries this key along, so ${RESTART}.`));
  }
  return reasons;
}

/** With the source left to the cluster, Infrastructure's own fields still feed both stages. */
function infrastructureReasons(before: ClusterDocument, after: ClusterDocument): Reason[] {
  const spec = writableSpec(after);
  if (!spec) return [];
  const platform = platformOf(after.infrastructure);
  const changes = (path: Path): boolean => !sameJson(valueAt(before, path), valueAt(after, path));
  const reasons: Reason[] = [];
  const reference = ['infrastructure', 'spec', 'cloudConfig'];
  const { name } = sourceOf(after);
  if (spec.cloudConfig && changes(reference) && (name || sourceOf(before).name)) {
    const message = `Infrastructure may come to name another cloud config. If its text differs, ${REBOOT}.`;
    reasons.push(reason('nodes-reboot', formatPath(reference), message));
  }
  const differ = startsClearing(before, after) || !sameJson(awsEndpoints(before), awsEndpoints(after));
  if (platform === 'AWS' && changes(SPEC_ENDPOINTS) && differ) reasons.push(ENDPOINTS_CHANGE);
  const vsphere = ['platformSpec', 'vsphere'];
  if (platform === 'VSphere' && !sameJson(valueAt(writableSpec(before), vsphere), valueAt(spec, vsphere))) {
    const reboots = hasDay2Gate(targetOf(after));
    const message = `Stage 2 is made from these fields. If it changes, ${reboots ? REBOOT : RESTART}.`;
    reasons.push(reason(reboots ? 'nodes-reboot' : 'pods-restart', formatPath([...SPEC, 'vsphere']), message));
  }
  return reasons;
}
