import { dnsLabel } from '../../domain/schema/values.ts';
import { getRollouts } from '../../hub/rollouts/read.ts';
import type { UiContext } from '../context.ts';
import { respond } from '../layout.tsx';
import { ROLLOUTS, rolloutLink, withQuery } from '../links.ts';
import { Empty, Heading, Pager, Table, Time } from '../parts/blocks.tsx';
import { Badge } from '../parts/status.tsx';
import { isOpen, Progress, shownWaves } from '../parts/waves.tsx';
import { readQuery, wholeNumber } from '../query.ts';

const PAGE_SIZE = 50;

export async function rolloutsPage(c: UiContext): Promise<Response> {
  const { profile, cursor } = readQuery(c, { profile: dnsLabel, cursor: wholeNumber });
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
    { title: 'Rollouts', section: 'Rollouts', live: items.some(isOpen) },
    <>
      <Heading
        title={profile ? `Rollouts of ${profile}` : 'Rollouts'}
        parent={profile ? ['Rollouts', ROLLOUTS] : undefined}
      >
        Changes of profiles on their way through the fleet, newest first.
      </Heading>
      <div class="card">
        {items.length === 0 ? (
          nothing
        ) : (
          <Table columns={['Profile', 'State', 'Wave', 'Clusters', 'Started']} stacked>
            {items.map((rollout) => (
              <tr id={`rollout-${rollout.id}`}>
                <th scope="row">
                  <a href={rolloutLink(rollout.id)}>{rollout.profile}</a>
                  <small class="below">revision {rollout.profileRevision}</small>
                </th>
                <td>
                  <Badge state={rollout.state} />
                  {rollout.reason && <small class="below reason">{rollout.reason}</small>}
                </td>
                <td class="nowrap narrow-hidden">
                  {rollout.state === 'completed' ? '–' : `${rollout.currentWave + 1} of ${shownWaves(rollout).length}`}
                </td>
                <td class="fill">
                  <Progress {...rollout} />
                </td>
                <td class="nowrap muted">
                  <Time at={rollout.createdAt} />
                </td>
              </tr>
            ))}
          </Table>
        )}
        <Pager paged={!!cursor} next={next} link={(at) => withQuery(ROLLOUTS, { profile, cursor: at })} />
      </div>
    </>,
  );
}
