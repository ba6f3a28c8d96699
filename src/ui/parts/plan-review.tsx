// All that a plan does, as its page and its confirmations show it.
import type { Child, FC } from 'hono/jsx';
import type { PlanChange, PlanReview } from '../../contract/index.ts';
import { worstOf } from '../../domain/changes/summary.ts';
import { disruptionWords } from '../../domain/text/display.ts';
import { inWords, plural } from '../format.ts';
import { rolloutLink } from '../links.ts';
import { Card, Entry } from './blocks.tsx';
import { Changes, ClusterNames, Reach } from './changes.tsx';
import { Groups, OutstandingMoves, Waits, Warnings } from './preview.tsx';
import { Some, useSome } from './some.tsx';
import { ImpactBadges } from './status.tsx';

const MOST_DOCUMENTS = 50;
const MOST_DELETIONS = 100;

/** The clusters and rollouts that the plan names, and that have no page for this visitor. */
type Absent = { absent: ReadonlySet<string> };

/** Each kind has a list of its own, so that no number of clusters can push a policy out of sight. */
const Deletions: FC<{ deletions: PlanChange[] }> = ({ deletions }) => (
  <Card
    id="deletions"
    title={`Deletes ${plural(deletions.length, 'resource')}`}
    aside="Pruned, since no document names them"
  >
    {[...new Set(deletions.map(({ kind }) => kind))].map((kind) => (
      <Some
        items={deletions.filter((change) => change.kind === kind)}
        most={MOST_DELETIONS}
        noun={`more ${kind.toLowerCase()} deletion`}
        entries
        each={({ name }) => (
          <Entry line={[<span class="badge bad">Delete</span>, kind.toLowerCase(), ' ', <strong>{name}</strong>]} />
        )}
      />
    ))}
  </Card>
);

const Document: FC<{ change: PlanChange } & Absent> = ({ change, absent }) => {
  const { kind, name, action, diff, impact, rollout, reach } = change;
  const waves = (reach?.waves ?? []).flatMap(({ selector, clusters }, i) =>
    clusters > 0 ? `Wave ${i + 1}${selector ? `, ${selector}` : ''}: ${plural(clusters, 'cluster')}` : [],
  );
  const link = rollout && !absent.has(rollout.id) && <a href={rolloutLink(rollout.id)}>Its rollout</a>;
  return (
    <Card
      title={`${inWords(action)} ${kind.toLowerCase()} ${name}`}
      aside={link || (impact && <ImpactBadges impact={impact} />)}
    >
      {waves.length > 0 && <Entry line={<strong>Goes out in waves</strong>} message={waves.join('\n')} />}
      {diff ? <Changes diff={diff} /> : <p class="entry">The hub has not kept its diff, since the plan is so large.</p>}
    </Card>
  );
};

/** A cluster's impact includes the moves that follow from its document, so that it never reads as harmless beside them. */
function withMoves(change: PlanChange, { outstanding = [] }: PlanReview): PlanChange {
  const { kind, name, impact } = change;
  if (kind !== 'Cluster' || !impact) return change;
  const moves = outstanding.filter(({ direction, clusters }) => direction === 'forward' && clusters.includes(name));
  return { ...change, impact: moves.reduce((worst, move) => worstOf(worst, move.impact), impact) };
}

/** Clusters come last, since there may be thousands of them. Of the rest, deletions come first. */
const rankOf = ({ kind, action }: PlanChange): number => (kind === 'Cluster' ? 2 : 0) + Number(action !== 'delete');

/** `lead` opens the card of the impact. */
export const Review: FC<{ plan: PlanReview; lead?: Child } & Absent> = ({ plan, lead, absent }) => {
  const changes = plan.changes.filter(({ action }) => action !== 'none').sort((a, b) => rankOf(a) - rankOf(b));
  const deletions = changes.filter(({ action }) => action === 'delete');
  // A deleted cluster has no diff, since nothing is removed from the cluster itself.
  const documents = changes.filter(({ kind, action }) => kind !== 'Cluster' || action !== 'delete');
  const { shown, rest } = useSome(documents, MOST_DOCUMENTS, 'more document');
  // A cluster's own document shows its diff already.
  const needNoGroup = new Set([
    ...documents.flatMap(({ kind, name, diff }) => (kind === 'Cluster' && diff ? name : [])),
    ...deletions.flatMap(({ kind, name }) => (kind === 'Cluster' ? name : [])),
    ...plan.groups.flatMap(({ clusters, diff }) => (diff.length === 0 ? clusters : [])),
  ]);
  const others = (clusters: string[]): string[] => clusters.filter((name) => !needNoGroup.has(name));
  const groups = plan.groups
    .map((group) => ({ ...group, clusters: others(group.clusters) }))
    .filter(({ clusters }) => clusters.length > 0);
  const changed = others(plan.clusters);
  const ungrouped = changed.length - groups.reduce((sum, { clusters }) => sum + clusters.length, 0);
  const names = (title: string, clusters: string[], message?: string): Child =>
    clusters.length > 0 && (
      <Entry line={[<strong>{title}</strong>, <ClusterNames names={clusters} unborn={absent} />]} message={message} />
    );
  return (
    <>
      {deletions.length > 0 && <Deletions deletions={deletions} />}
      <Card id="preview" title="Impact">
        {lead && <p class="pad">{lead}</p>}
        <Reach {...plan} rebooting={plan.rebooting.length} />
        {names(inWords(disruptionWords(plan.impact.effect).verb), plan.rebooting)}
        {names('Cannot be undone', plan.irreversible)}
        <Waits waiting={plan.waiting} impact={plan.impact} unborn={absent} />
        {plan.unaffected.map(({ profile, reason, clusters }) =>
          names('Unchanged', clusters, `Profile ${profile} selects them, but ${reason}.`),
        )}
        <Some
          items={plan.allocations}
          most={MOST_DOCUMENTS}
          noun="more allocation"
          entries
          each={({ cidr, pool, cluster }) => (
            <Entry line={[<strong>Allocates</strong>, <code>{cidr}</code>, `from pool ${pool} to ${cluster}`]} />
          )}
        />
      </Card>
      <Warnings warnings={plan.warnings} waiting={plan.waiting} unborn={absent} />
      {shown.map((change) => (
        <Document change={withMoves(change, plan)} absent={absent} />
      ))}
      {rest && <p class="notice warn">The plan changes these, {rest}.</p>}
      {changed.length > 0 && (
        <Card id="groups" title="What the clusters get">
          <Groups groups={groups} ungrouped={ungrouped} clusters={changed} unborn={absent} />
        </Card>
      )}
      <OutstandingMoves outstanding={plan.outstanding} unborn={absent} />
    </>
  );
};
