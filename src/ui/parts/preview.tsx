// What the hub says that a plan, a rollout or a command does to many clusters.

import type { Child, FC } from 'hono/jsx';
import type { Preview } from '../../contract/index.ts';
import { repeatsWait } from '../../domain/delivery/progress.ts';
import { inWords, plural, withDates } from '../format.ts';
import { rolloutLink } from '../links.ts';
import { Card, Entry } from './blocks.tsx';
import { Changes, ClusterNames, Findings, Reach } from './changes.tsx';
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

export const Warnings: FC<Pick<Preview, 'warnings' | 'waiting'>> = ({ warnings, waiting }) => (
  <Findings title="Warnings" findings={warnings.filter((warning) => !repeatsWait(warning, waiting))} />
);

/** Goes in a card. */
export const Groups: FC<Pick<Preview, 'groups' | 'ungrouped'> & Unborn> = ({ groups, ungrouped, unborn }) => {
  const leftOut = groups.slice(MOST_GROUPS).reduce((sum, { clusters }) => sum + clusters.length, ungrouped);
  return (
    <>
      {groups
        .slice(0, MOST_GROUPS)
        .map(({ clusters, diff, impact }) => [
          <Entry
            line={[
              <strong>On {plural(clusters.length, 'cluster')}</strong>,
              <ClusterNames names={clusters} unborn={unborn} />,
              <ImpactBadges impact={impact} />,
            ]}
          />,
          <Changes diff={diff} />,
        ])}
      {leftOut > 0 && <p class="entry muted">The changes of {plural(leftOut, 'more cluster')} are left out.</p>}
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
          <a href={rolloutLink(rollout)}>rollout of {profiles.join(', ')}</a>,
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
export function dryRunOf({ preview }: { preview?: Preview }, lead?: Child): Child {
  if (!preview) return null;
  return [
    <Card id="preview" title="What happens">
      {lead && <p class="pad">{lead}</p>}
      {preview.clusters.length > 0 ? <Reach {...preview} /> : <p class="pad">No cluster is given a change.</p>}
      {preview.waves.map(
        ({ selector, clusters }, i) =>
          clusters > 0 && (
            <Entry
              line={[<strong>Wave {i + 1}</strong>, selector && <code>{selector}</code>, plural(clusters, 'cluster')]}
            />
          ),
      )}
      <Waits {...preview} />
      <Groups {...preview} />
    </Card>,
    <OutstandingMoves {...preview} />,
    <Warnings {...preview} />,
  ];
}
