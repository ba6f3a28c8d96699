// Guarantee 9, second half, and guarantee 6: people were shown every value that a cluster is served, and its reboot.
import { isDeepStrictEqual } from 'node:util';
import { differing, ON_NODES, settingsIn } from '../documents.ts';
import { demand } from './violation.ts';

/** Both sides of a diff count, since a rollback brings the one before. */
export function noteShown(ledger, { groups = [], outstanding = [] }) {
  for (const { clusters, diff, impact } of [...groups, ...outstanding]) {
    const values = settingsIn(diff).flatMap(({ field, before, after }) => [`${field} ${before}`, `${field} ${after}`]);
    for (const name of clusters) {
      ledger.shown[name] ??= {};
      for (const value of values) ledger.shown[name][value] ||= impact.reboot;
    }
  }
}

export function checkShown(ledger, { name, served: before }, { document, bundle }) {
  for (const field of differing(before.document, document)) {
    const value = `${field} ${document[field]}`;
    const reboots = ledger.shown[name]?.[value];
    demand(reboots !== undefined, 9, `${name} was served ${value}, which no plan showed for it`);
    const isEnforced = before.document.mode !== 'observe' && bundle.mode === 'enforce';
    demand(reboots || !isEnforced || !ON_NODES.includes(field), 6, `${value} reboots ${name}, and no plan said so`);
  }
}

/** The revisions since `target` must own up to the reboot, in the list as in the diff. */
export function checkImpact({ name, target }, { bundle, revisions, diff }, reboots) {
  const steps = revisions.filter(({ revision }) => revision > target.bundle.revision && revision <= bundle.revision);
  const listed = steps.find(({ revision }) => revision === diff.to);
  const agree = !listed || isDeepStrictEqual(listed.impact, diff.impact);
  demand(agree, 6, `The list and the diff of ${name} differ on the impact of revision ${diff.to}`);
  const isAnnounced = steps.some(({ impact }) => impact.reboot);
  demand(!reboots || isAnnounced, 6, `Revision ${bundle.revision} of ${name} reboots its nodes, and no impact says so`);
}

/** A dry run speaks for its rollout or its cluster, and a policy's plan for the revisions that were held. */
export function checkPreview({ change, cluster: about, preview }, cluster, moves) {
  const isAbout = change
    ? moves.some((move) => move.change === change)
    : about
      ? about === cluster
      : moves.length === 0;
  const isListed = preview.groups.some(({ clusters, impact }) => impact.reboot && clusters.includes(cluster.name));
  demand(
    !isAbout || (preview.impact.reboot && isListed),
    6,
    `${cluster.name} was let reboot by a request that did not say so`,
  );
}
