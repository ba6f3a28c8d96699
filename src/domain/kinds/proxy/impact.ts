// What a change to the Proxy, its trust bundle or the cluster's ranges does to nodes and pods.

import { objectAt, sameJson, textAt } from '../../json/value.ts';
import { worstEffect } from '../../model/constants.ts';
import type { ImpactReason } from '../../model/verdict.ts';
import { NODE_FILES } from '../../nodes/policy.ts';
import { type ImpactInput, type KindImpact, reason } from '../kind.ts';
import {
  BUNDLE_PATH,
  bundleNameIn,
  certificatesIn,
  INSTALLER_BUNDLE_NAME,
  rangesNotInProxy,
  URL_FIELDS,
} from './objects.ts';
import {
  clusterRanges,
  installedEntries,
  proxyFieldsSet,
  proxySpecAfter,
  proxyStatusOf,
  rangesPath,
} from './status.ts';

const REBOOT = 'every node drains and reboots in turn';
const FIELDS = [...URL_FIELDS, 'noProxy'] as const;

function statusReasons({ before, after, live }: ImpactInput): ImpactReason[] {
  const [earlier, document] = [before?.document, after.document];
  const [wasSet, isSet] = [earlier, document].map((each) => objectAt(each, 'proxy', 'spec'));
  // Without a report, a field that the document newly sets may have any value in the cluster.
  const unknown = live?.proxy
    ? undefined
    : FIELDS.find((field) => isSet?.[field] !== undefined && wasSet?.[field] === undefined);
  if (unknown && (before || live)) {
    const message = `The cluster's present proxy is not known. If this one differs from it, ${REBOOT}.`;
    return [reason('nodes-reboot', `proxy.spec.${unknown}`, message)];
  }
  const managed = proxyFieldsSet([earlier], live);
  const givenUp = isSet && FIELDS.find((field) => managed.includes(field) && isSet[field] === undefined);
  if (givenUp) {
    const message = `${givenUp} goes back to what it held before it was managed. If that differs, ${REBOOT}.`;
    return [reason('nodes-reboot', `proxy.spec.${givenUp}`, message)];
  }
  const old = proxySpecAfter(earlier, [], live);
  if (!old) return [];
  const next = (isSet && proxySpecAfter(document, [earlier], live)) ?? old;
  // The document's machine networks may be missing from the install-config, so only the reported ones count.
  const installed = installedEntries({ ...document, addressing: undefined }, live);
  const [oldRanges, ranges] = [clusterRanges(earlier, live), clusterRanges(document, earlier, live)];
  const [was, is] = [proxyStatusOf(old, [...installed, ...oldRanges]), proxyStatusOf(next, [...installed, ...ranges])];
  const changed = FIELDS.filter((field) => was[field] !== is[field]);
  const edited = changed.filter((field) => textAt(old, field) !== textAt(next, field));
  if (changed.length > 0 && edited.length === 0) {
    const message = `The cluster's ranges are part of the proxy's noProxy, so ${REBOOT}.`;
    return [reason('nodes-reboot', rangesPath(document), message)];
  }
  return edited.map((field) => reason('nodes-reboot', `proxy.spec.${field}`, `${field} changes, so ${REBOOT}.`));
}

function bundleReasons({ before, after: { document }, live, policy }: ImpactInput): ImpactReason[] {
  if (!document.proxy?.spec || !(before || live)) return [];
  const earlier = before?.document;
  const [oldName, name] = [proxySpecAfter(earlier, [], live), proxySpecAfter(document, [earlier], live)].map((spec) =>
    bundleNameIn({ spec }),
  );
  const wanted = certificatesIn(document.trustBundle);
  const present = certificatesIn(earlier?.trustBundle) ?? certificatesIn(live?.trustBundle);
  // The nodes get the installer's ConfigMap as well as the named one, so naming it, or ceasing to, changes their file.
  const keepsCopies = oldName === name || ![oldName, name].includes(INSTALLER_BUNDLE_NAME);
  if (wanted ? wanted === present && keepsCopies : oldName === name) return [];
  const action = policy.actionFor({ type: 'file', name: NODE_FILES.trustBundle });
  const message =
    action.policy === 'default'
      ? 'The trusted certificates change. CRI-O and the pods that mount them restart, and no node reboots.'
      : `The trusted certificates change. The pods that mount them restart, and the nodes ${action.text}.`;
  const effect = worstEffect(['pods-restart', action.effect]);
  return [reason(effect, wanted && wanted !== present ? BUNDLE_PATH : 'proxy.spec.trustedCA.name', message)];
}

function outstandingRanges({ before, after, live }: ImpactInput): ImpactReason[] {
  const ranges = rangesNotInProxy(live?.proxy, live?.network?.status);
  if (ranges.length === 0) return [];
  const present = objectAt(before?.document, 'proxy', 'spec') ?? objectAt(live, 'proxy', 'spec');
  const isEdited = Object.entries(objectAt(after.document, 'proxy', 'spec') ?? {}).some(
    ([key, value]) => !sameJson(present?.[key], value),
  );
  const message = `The Proxy's noProxy has yet to get ${ranges.join(', ')}. Any edit of the Proxy brings that on, so ${REBOOT}.`;
  return isEdited ? [reason('nodes-reboot', 'proxy.spec', message)] : [];
}

/** Runs even where the document does not manage the Proxy, since the cluster's ranges are part of its noProxy. */
export function proxyImpact(input: ImpactInput): KindImpact {
  const dropped =
    input.before?.document.proxy?.spec &&
    !input.after.document.proxy?.spec &&
    !input.after.restore?.parts.includes('proxy');
  const message = 'The Proxy is no longer managed, and stays as it is. To turn it off, set its fields to "".';
  return {
    reasons: [
      ...statusReasons(input),
      ...outstandingRanges(input),
      ...bundleReasons(input),
      ...(dropped ? [reason('none', 'proxy', message)] : []),
    ],
  };
}
