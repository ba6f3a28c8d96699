// What a change to the cloud config, or to the fields of Infrastructure that feed it, does to nodes and pods.
import { CLOUD_CONF, type CloudSource, sourceOf } from '../../cloud-conf/source.ts';
import type { ClusterDocument, RenderedDocument } from '../../cluster/document.ts';
import { formatPath, type JsonObject, type Path, sameJson, valueAt } from '../../json/value.ts';
import type { ImpactReason } from '../../model/verdict.ts';
import { type DisruptionPolicy, NODE_FILES } from '../../nodes/policy.ts';
import { PLATFORMS } from '../../platforms/registry.ts';
import { writableSpec } from '../infrastructure/writable.ts';
import { type ImpactInput, type KindImpact, reason, STATE_UNKNOWN } from '../kind.ts';
import { layOver } from '../network/merge.ts';
import { cloudPartsOf, onNodes } from './objects.ts';
import { renderCloud } from './render.ts';

/** The document and its two rendered files, before or after the change. */
interface Side {
  document: ClusterDocument;
  cloudConf: string | null;
  ccmConf: string | null;
}

const REBOOT = 'every node drains and reboots in turn';
const RESTART = "the cloud controller manager's pods restart";
const CA_BUNDLE = 'ca-bundle.pem';

/** Compares the two revisions. A part that `before` does not manage is compared with the agent's report instead. */
export function cloudConfigImpact({ before, after, live, target, policy }: ImpactInput): KindImpact {
  const { infrastructure, cloudConfig } = after.document;
  if (!infrastructure && !cloudConfig) return { reasons: [] };
  const earlier = before?.document ?? {};
  const newlyManaged = sourceOf(after.document).managed ? !sourceOf(earlier).managed : !earlier.infrastructure?.spec;
  const reported = live && cloudPartsOf(live);
  if (!newlyManaged || !reported?.infrastructure) {
    return before ? cloudImpact(sideOf(before), sideOf(after), policy) : { reasons: [STATE_UNKNOWN] };
  }
  const overCluster = (document: ClusterDocument, putBack?: JsonObject): ClusterDocument => ({
    ...document,
    infrastructure: layOver({ ...reported.infrastructure, ...putBack }, document.infrastructure ?? {}),
  });
  // When the agent writes Infrastructure, the fields that have left the document go back to their original values.
  const original = writableSpec(after.document) && live?.original?.infrastructure;
  // Stage 2 also reads the service network, and what changes there is the network's impact, not this part's.
  const present = overCluster({ ...earlier, network: after.document.network, cloudConfig: reported.cloudConfig });
  const { cloudConf, ccmConf } = renderCloud(present, target);
  return cloudImpact(
    { document: present, cloudConf, ccmConf },
    { ...sideOf(after), document: overCluster(after.document, original) },
    policy,
  );
}

function sideOf({ document, rendered }: RenderedDocument): Side {
  return { document, cloudConf: rendered.cloudConf, ccmConf: rendered.ccmConf };
}

export function cloudImpact(before: Side, after: Side, policy?: DisruptionPolicy): KindImpact {
  const was = sourceOf(before.document);
  const source = sourceOf(after.document);
  if (!source.managed)
    return { reasons: infrastructureReasons(before.document, after.document), whitespaceOnly: false };

  const path = `cloudConfig.${source.binaryData.has(source.key) ? 'binaryData' : 'data'}.${source.key}`;
  if (!was.managed) {
    const message = `The cluster's present cloud config is not known. If this one differs from it by a byte, ${REBOOT}.`;
    return { reasons: [reason('nodes-reboot', path, message)], whitespaceOnly: false };
  }
  const reasons: ImpactReason[] = [];
  const [oldFile, newFile] = [onNodes(before.cloudConf), onNodes(after.cloudConf)];
  const whitespaceOnly = oldFile !== newFile && sameJson(tokensOf(oldFile), tokensOf(newFile));
  if (oldFile !== newFile) {
    const cause = whitespaceOnly ? 'Only white space in cloud.conf changes, yet' : 'cloud.conf changes, so';
    const action = policy?.actionFor({ type: 'file', name: NODE_FILES.cloudConf });
    if (action?.policy) reasons.push(reason(action.effect, path, `${cause} the nodes ${action.text}.`));
    else reasons.push(reason('nodes-reboot', path, `${cause} ${REBOOT}.`));
  }
  reasons.push(...platformReasons(before.document, after.document));
  if (before.ccmConf !== after.ccmConf) reasons.push(reason('pods-restart', path, `Stage 2 changes, so ${RESTART}.`));
  return { reasons: [...reasons, ...otherKeyReasons(was, source, after.ccmConf !== null)], whitespaceOnly };
}

function platformReasons(before: ClusterDocument, after: ClusterDocument): ImpactReason[] {
  return PLATFORMS.flatMap(({ specImpact }) => specImpact?.(before, after) ?? []).map(({ effect, path, message }) =>
    reason(effect, formatPath(path), `${message} ${effect === 'nodes-reboot' ? REBOOT : RESTART}.`),
  );
}

/** Splits a file so that two which differ only in layout have equal tokens. White space inside a string counts. */
function tokensOf(text: string): string[] {
  const tokens = text.match(/"[^"\n]*"|[#;].*|[\w.-]+|\S/g) ?? [];
  return tokens.map((token) => (token.startsWith('"') ? token : token.replace(/\s/g, '')));
}

/** Stage 2 copies the source's other keys to its ConfigMap, and the controller's pods restart when any changes. */
function otherKeyReasons(was: CloudSource, source: CloudSource, hasStage2: boolean): ImpactReason[] {
  const others = ({ data, key }: CloudSource): Map<string, string> =>
    new Map([...data].filter(([name]) => name !== key && name !== CLOUD_CONF));
  const [before, after] = [others(was), others(source)];
  const changed = [...before.keys(), ...after.keys()].filter((key) => before.get(key) !== after.get(key));
  const reasons: ImpactReason[] = [];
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

/** For a document that does not manage the source. Infrastructure's own fields still feed both stages. */
function infrastructureReasons(before: ClusterDocument, after: ClusterDocument): ImpactReason[] {
  const spec = writableSpec(after);
  if (!spec) return [];
  const changes = (path: Path): boolean => !sameJson(valueAt(before, path), valueAt(after, path));
  const reasons: ImpactReason[] = [];
  const reference = ['infrastructure', 'spec', 'cloudConfig'];
  const { name } = sourceOf(after);
  if (spec.cloudConfig && changes(reference) && (name || sourceOf(before).name)) {
    const message = `Infrastructure may come to name another cloud config. If its text differs, ${REBOOT}.`;
    reasons.push(reason('nodes-reboot', formatPath(reference), message));
  }
  return [...reasons, ...platformReasons(before, after)];
}
