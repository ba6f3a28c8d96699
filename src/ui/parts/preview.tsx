// What the hub predicts that a plan, a rollout or a command does to many clusters.
import { type Child, type FC, type PropsWithChildren, useContext } from 'hono/jsx';
import type { PlanChange, PlanReview, Preview } from '../../contract/index.ts';
import { worstOf } from '../../domain/changes/summary.ts';
import { repeatsWait } from '../../domain/delivery/progress.ts';
import { disruptionWords } from '../../domain/text/display.ts';
import { inWords, plural, withDates } from '../format.ts';
import { rolloutLink } from '../links.ts';
import { Card, Entry, linkIf, Some, useSome } from './blocks.tsx';
import { Changes, ClusterNames, FindingsCard, ImpactSummary, WithoutPage } from './changes.tsx';
import { heldAs, ImpactBadges } from './status.tsx';

const MOST_GROUPS = 10;

const WaitEntries: FC<Pick<Preview, 'waiting' | 'impact'>> = ({ waiting, impact }) => (
  <>
    {waiting.map(({ held, message, clusters }) => (
      <Entry
        line={[<strong>{inWords(heldAs(held, impact.effect))}</strong>, <ClusterNames names={clusters} />]}
        message={message && withDates(message)}
      />
    ))}
  </>
);

const Warnings: FC<Pick<Preview, 'warnings' | 'waiting'>> = ({ warnings, waiting }) => (
  <FindingsCard title="Warnings" findings={warnings.filter((warning) => !repeatsWait(warning, waiting))} />
);

/** The diffs, each with the clusters that get it. `ungrouped` counts the clusters whose diffs the hub did not keep. */
export const Groups: FC<Pick<Preview, 'groups' | 'ungrouped' | 'clusters'>> = ({ groups, ungrouped, clusters }) => {
  const grouped = new Set(groups.flatMap((group) => group.clusters));
  return (
    <>
      <Some
        items={groups}
        most={MOST_GROUPS}
        noun="more group"
        entries
        each={({ clusters, diff, impact }) => [
          <Entry
            line={[
              <strong>On {plural(clusters.length, 'cluster')}</strong>,
              <ClusterNames names={clusters} />,
              <ImpactBadges impact={impact} />,
            ]}
          />,
          <Changes diff={diff} />,
        ]}
      />
      {ungrouped > 0 && (
        <Entry
          line={[
            <strong>Their own diffs are not shown</strong>,
            <ClusterNames names={clusters.filter((name) => !grouped.has(name))} />,
          ]}
          message="The hub keeps the first 100 different diffs. The impact, the warnings and the waits count every cluster."
        />
      )}
    </>
  );
};

/** What open rollouts will still bring. The list is never cut, since all of it counts as reviewed. */
const OutstandingMoves: FC<Pick<Preview, 'outstanding'>> = ({ outstanding = [] }) => {
  const withoutPage = useContext(WithoutPage);
  return (
    <>
      {outstanding.map(({ rollout, profiles, direction, clusters, diff, impact }) => (
        <Card
          title={[
            direction === 'forward' ? 'The unsettled ' : 'A rollback of the ',
            linkIf(!withoutPage.has(rollout) && rolloutLink(rollout), `rollout of ${profiles.join(', ')}`),
            direction === 'forward' ? ' will then bring' : ' would then bring',
          ]}
          aside={<ImpactBadges impact={impact} />}
        >
          <Entry line={[<strong>Counts as reviewed for</strong>, <ClusterNames names={clusters} />]} />
          <Changes diff={diff} />
        </Card>
      ))}
    </>
  );
};

/** A command's dry run, for its confirmation. `lead` says what the person vouches for. */
export const DryRunCard: FC<PropsWithChildren<{ lead: string; preview?: Preview }>> = ({ lead, preview, children }) => (
  <>
    <Card id="preview" title="What happens">
      <p class="pad">{lead}</p>
      {children}
      {preview && [
        preview.clusters.length > 0 ? (
          <ImpactSummary {...preview} />
        ) : (
          <p class="entry">No cluster is given a change.</p>
        ),
        preview.waves.map(
          ({ selector, clusters }, i) =>
            clusters > 0 && (
              <Entry
                line={[<strong>Wave {i + 1}</strong>, selector && <code>{selector}</code>, plural(clusters, 'cluster')]}
              />
            ),
        ),
        <WaitEntries {...preview} />,
        <Groups {...preview} />,
      ]}
    </Card>
    {preview && [<OutstandingMoves {...preview} />, <Warnings {...preview} />]}
  </>
);

/** A preview without its messages, which name times and other clusters, and so change while nothing else does. */
export function factsOf(preview: Omit<Preview, 'rebooting' | 'waves'>): unknown {
  const { impact, clusters, groups, waiting, warnings, outstanding } = preview;
  const effectOf = ({ effect, reversible, procedure }: Preview['impact']): unknown => [effect, reversible, procedure];
  const byCluster = (what: string, names: string[]): string[] => [what, ...names.map((name) => `${what} ${name}`)];
  return [
    effectOf(impact),
    clusters,
    [...groups, ...(outstanding ?? [])].map((group) => [group.clusters, group.diff, effectOf(group.impact)]),
    [...new Set(waiting.flatMap(({ held, clusters }) => byCluster(held, clusters)))].sort(),
    [...new Set(warnings.flatMap(({ rule, path, clusters }) => byCluster(`${rule} ${path}`, clusters)))].sort(),
  ];
}

const MOST_DOCUMENTS = 50;
const MOST_DELETIONS = 100;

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

const Document: FC<{ change: PlanChange }> = ({ change }) => {
  const { kind, name, action, diff, impact, rollout, reach } = change;
  const waves = (reach?.waves ?? []).flatMap(({ selector, clusters }, i) =>
    clusters > 0 ? `Wave ${i + 1}${selector ? `, ${selector}` : ''}: ${plural(clusters, 'cluster')}` : [],
  );
  const withoutPage = useContext(WithoutPage);
  const link = rollout && !withoutPage.has(rollout.id) && <a href={rolloutLink(rollout.id)}>Its rollout</a>;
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

/** Adds to a cluster's impact what open rollouts will then bring it, so that its change does not look harmless. */
function withOutstanding(change: PlanChange, { outstanding = [] }: PlanReview): PlanChange {
  const { kind, name, impact } = change;
  if (kind !== 'Cluster' || !impact) return change;
  const moves = outstanding.filter(({ direction, clusters }) => direction === 'forward' && clusters.includes(name));
  return { ...change, impact: moves.reduce((worst, move) => worstOf(worst, move.impact), impact) };
}

/** Clusters come last, since there may be thousands of them. Of the rest, deletions come first. */
const rankOf = ({ kind, action }: PlanChange): number => (kind === 'Cluster' ? 2 : 0) + Number(action !== 'delete');

/** All that a plan does. `lead` opens the card of the impact, and `absent` holds the names that have no page. */
export const PlanCards: FC<{ plan: PlanReview; lead?: Child; absent: ReadonlySet<string> }> = ({
  plan,
  lead,
  absent,
}) => {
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
      <Entry line={[<strong>{title}</strong>, <ClusterNames names={clusters} />]} message={message} />
    );
  return (
    <WithoutPage.Provider value={absent}>
      {deletions.length > 0 && <Deletions deletions={deletions} />}
      <Card id="preview" title="Impact">
        {lead && <p class="pad">{lead}</p>}
        <ImpactSummary {...plan} rebooting={plan.rebooting.length} />
        {names(inWords(disruptionWords(plan.impact.effect).verb), plan.rebooting)}
        {names('Cannot be undone', plan.irreversible)}
        <WaitEntries waiting={plan.waiting} impact={plan.impact} />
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
      <Warnings warnings={plan.warnings} waiting={plan.waiting} />
      {shown.map((change) => (
        <Document change={withOutstanding(change, plan)} />
      ))}
      {rest && <p class="notice warn">The plan changes these, {rest}.</p>}
      {changed.length > 0 && (
        <Card id="groups" title="What the clusters get">
          <Groups groups={groups} ungrouped={ungrouped} clusters={changed} />
        </Card>
      )}
      <OutstandingMoves outstanding={plan.outstanding} />
    </WithoutPage.Provider>
  );
};
