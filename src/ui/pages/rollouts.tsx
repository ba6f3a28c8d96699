import type { FC } from 'hono/jsx';
import type { Rollout } from '../../contract/index.ts';
import { dnsLabel } from '../../domain/cluster/formats.ts';
import { getRollouts } from '../../hub/rollouts/read.ts';
import { respond } from '../layout.tsx';
import { ROLLOUTS, rolloutLink } from '../links.ts';
import { Empty, Heading, Pager, Table, Time } from '../parts/blocks.tsx';
import {
  awaitedLink,
  currentWave,
  describeChange,
  isOpen,
  Progress,
  profileNames,
  RolloutBadge,
} from '../parts/rollout.tsx';
import { withRest } from '../parts/status.tsx';
import { PAGE_SIZE, queryNumber, readQuery, type UiContext } from '../request.ts';

const RolloutTable: FC<{ rollouts: Rollout[] }> = ({ rollouts }) => (
  <Table
    rows={rollouts}
    columns={{
      Profile: (rollout) => [
        <a href={rolloutLink(rollout.id)}>{profileNames(rollout)}</a>,
        <small class="below">{describeChange(rollout)}</small>,
      ],
      State(rollout) {
        const { stuck, waitingFor, reason } = rollout;
        const why = stuck && waitingFor ? `Waits for ${waitingFor}` : reason;
        return [
          <RolloutBadge {...rollout} />,
          why && <small class="below reason">{withRest(why, awaitedLink(rollout))}</small>,
        ];
      },
      Wave: (rollout) => (isOpen(rollout) && currentWave(rollout)) || '–',
      Clusters: (rollout) => <Progress {...rollout} />,
      Started: ({ createdAt }) => <Time at={createdAt} />,
    }}
    classes={{ Wave: 'nowrap narrow-hidden', Clusters: 'fill', Started: 'muted' }}
    rowHeader="Profile"
    idOf={({ id }) => `rollout-${id}`}
    stacked
  />
);

export async function rolloutsPage(c: UiContext): Promise<Response> {
  const { profile, cursor } = readQuery(c, { profile: dnsLabel, cursor: queryNumber });
  const { caller } = c.var.visitor;
  const { items, next } = await getRollouts(c.env.hub, caller, { profile, cursor, limit: PAGE_SIZE });
  const nothing =
    caller.scope.length > 0 ? (
      <Empty title="No rollouts here">This token sees only those of profiles that stay within its selector.</Empty>
    ) : (
      <Empty title="No rollouts yet" command="fleetconf apply -f profile.yaml">
        Each change of a profile starts one.
      </Empty>
    );
  return respond(
    c,
    { title: 'Rollouts', section: 'Rollouts', live: items.some(isOpen) ? 'fast' : 'slow' },
    <>
      <Heading
        title={profile ? `Rollouts of ${profile}` : 'Rollouts'}
        parent={profile ? ['Rollouts', ROLLOUTS] : undefined}
      >
        Changes of profiles on their way through the fleet, newest first.
      </Heading>
      <div class="card">
        {items.length === 0 ? nothing : <RolloutTable rollouts={items} />}
        <Pager next={next} />
      </div>
    </>,
  );
}
