import type { FC } from 'hono/jsx';
import type { ProfileClusters } from '../../domain/model/profiles.ts';
import { formatNumber, plural } from '../format.ts';
import { profileLink, rolloutLink } from '../links.ts';
import { Card, Table } from '../parts/blocks.tsx';

const countOrDash = (count: number): string => (count > 0 ? formatNumber(count) : '–');

interface Props extends ProfileClusters {
  name: string;
  /** The revisions that are still stored, and within the reader's selector. */
  openable: readonly number[];
  /** The id of the profile's last rollout, if the reader may open it. */
  rollout?: string;
}

export const RunningRevisions: FC<Props> = ({ name, rollout, openable, revisions, unknown }) => (
  <Card id="running" title="What its clusters run" aside="As their agents last reported">
    {revisions.length === 0 ? (
      <p class="pad">No cluster has this profile.</p>
    ) : (
      <Table
        rows={revisions}
        columns={{
          Revision({ revision }) {
            const text = revision === 0 ? 'Without the profile' : `Profile revision ${revision}`;
            return openable.includes(revision) ? <a href={profileLink(name, { revision })}>{text}</a> : text;
          },
          Running: ({ running }) => countOrDash(running),
          'Only served': ({ served }) => countOrDash(served),
          Waiting: ({ waiting }) => countOrDash(waiting),
        }}
        rowHeader="Revision"
        idOf={({ revision }) => `running-${revision}`}
      />
    )}
    {unknown > 0 && (
      <p class="entry muted">
        Not known for {plural(unknown, 'cluster')}: no agent has reported a revision that the hub can trace to this
        profile.
      </p>
    )}
    {rollout && (
      <footer>
        <a href={rolloutLink(rollout, { list: 'all' })}>Each cluster of its last rollout</a>
      </footer>
    )}
  </Card>
);
