// What the hub says that a plan, a rollout or a command does to many clusters.

import type { FC, PropsWithChildren } from 'hono/jsx';
import type { Preview } from '../../contract/index.ts';
import { repeatsWait } from '../../domain/delivery/progress.ts';
import { inWords, plural, withDates } from '../format.ts';
import { rolloutLink } from '../links.ts';
import { Card, Entry } from './blocks.tsx';
import { Changes, ClusterNames, Findings, Reach } from './changes.tsx';
import { Some } from './some.tsx';
import { heldAs, ImpactBadges } from './status.tsx';

const MOST_GROUPS = 10;

type Unborn = { unborn?: ReadonlySet<string> };

/** Goes in a card. */
export const Waits: FC<Pick<Preview, 'waiting' | 'impact'> & Unborn> = ({ waiting, impact, unborn }) => (
  <>
    {waiting.map(({ held, message, clusters }) => (
      <Entry
        line={[
          <strong>{inWords(heldAs(held, impact.effect))}</strong>,
          <ClusterNames names={clusters} unborn={unborn} />,
        ]}
        message={message && withDates(message)}
      />
    ))}
  </>
);

export const Warnings: FC<Pick<Preview, 'warnings' | 'waiting'> & Unborn> = ({ warnings, waiting, unborn }) => (
  <Findings title="Warnings" unborn={unborn} findings={warnings.filter((warning) => !repeatsWait(warning, waiting))} />
);

/** Goes in a card. `clusters` are all that change, of which the hub may have had no room to group some. */
export const Groups: FC<Pick<Preview, 'groups' | 'ungrouped' | 'clusters'> & Unborn> = ({
  groups,
  ungrouped,
  clusters,
  unborn,
}) => {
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
              <ClusterNames names={clusters} unborn={unborn} />,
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
            <ClusterNames names={clusters.filter((name) => !grouped.has(name))} unborn={unborn} />,
          ]}
          message="The hub keeps the first 100 different diffs. The impact, the warnings and the waits count every cluster."
        />
      )}
    </>
  );
};

/** None is left out, since they count as reviewed. */
export const OutstandingMoves: FC<Pick<Preview, 'outstanding'> & Unborn> = ({ outstanding = [], unborn }) => (
  <>
    {outstanding.map(({ rollout, profiles, direction, clusters, diff, impact }) => (
      <Card
        title={[
          direction === 'forward' ? 'The unsettled ' : 'A rollback of the ',
          unborn?.has(rollout) ? (
            `rollout of ${profiles.join(', ')}`
          ) : (
            <a href={rolloutLink(rollout)}>rollout of {profiles.join(', ')}</a>
          ),
          direction === 'forward' ? ' will then bring' : ' would then bring',
        ]}
        aside={<ImpactBadges impact={impact} />}
      >
        <Entry line={[<strong>Counts as reviewed for</strong>, <ClusterNames names={clusters} unborn={unborn} />]} />
        <Changes diff={diff} />
      </Card>
    ))}
  </>
);

/** A command's dry run, for its confirmation. `lead` says what the person vouches for. */
export const DryRun: FC<PropsWithChildren<{ lead: string; preview?: Preview }>> = ({ lead, preview, children }) => (
  <>
    <Card id="preview" title="What happens">
      <p class="pad">{lead}</p>
      {children}
      {preview && [
        preview.clusters.length > 0 ? <Reach {...preview} /> : <p class="entry">No cluster is given a change.</p>,
        preview.waves.map(
          ({ selector, clusters }, i) =>
            clusters > 0 && (
              <Entry
                line={[<strong>Wave {i + 1}</strong>, selector && <code>{selector}</code>, plural(clusters, 'cluster')]}
              />
            ),
        ),
        <Waits {...preview} />,
        <Groups {...preview} />,
      ]}
    </Card>
    {preview && [<OutstandingMoves {...preview} />, <Warnings {...preview} />]}
  </>
);

/** A preview without its messages, which name times and other clusters, and so change while nothing else does. */
export function factsOf({
  impact,
  clusters,
  groups,
  waiting,
  warnings,
  outstanding,
}: Omit<Preview, 'rebooting' | 'waves'>): unknown {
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
