import type { FC } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import { z } from 'zod';
import { MEMBER_STATES, type Page, type Rollout, type RolloutMember } from '../../domain/resources.ts';
import { dnsLabel } from '../../domain/schema/values.ts';
import { getRollout, getRolloutMembers } from '../../hub/rollouts/read.ts';
import type { UiContext } from '../context.ts';
import { formatNumber, formatSeconds, plural } from '../format.ts';
import { respond } from '../layout.tsx';
import { clusterLink, ROLLOUTS, rolloutLink } from '../links.ts';
import { Card, Empty, Facts, Heading, Pager, Table, Time } from '../parts/blocks.tsx';
import { Badge, TONES } from '../parts/status.tsx';
import { isOpen, memberCount, memberShares, memberTone, Progress, shownWaves } from '../parts/waves.tsx';
import { readName, readQuery, wholeNumber } from '../query.ts';

const PAGE_SIZE = 100;
const MEMBERS_PER_WAVE = 36;
/** Each costs a query at every refresh. */
const WAVES_WITH_MEMBERS = 8;
const MOST_FAILURES = 10;

function standingOf(rollout: Rollout, index: number): string {
  const counts = rollout.waves[index]?.counts;
  if (counts?.failed) return 'bad';
  if (counts?.reverted) return 'warn';
  if (rollout.state === 'completed' || index < rollout.currentWave) return 'good';
  return index === rollout.currentWave ? TONES[rollout.state] : 'idle';
}

const Member: FC<{ member: RolloutMember }> = ({ member: { cluster, state, message } }) => (
  <li id={`member-${cluster}`}>
    <a class={`member ${memberTone(state)}`} href={clusterLink(cluster)}>
      <span>{cluster}</span>
      <small>{(state === 'pending' || state === 'released') && message ? `${state}: ${message}` : state}</small>
    </a>
  </li>
);

const Wave: FC<{ rollout: Rollout; index: number; members: RolloutMember[] }> = ({ rollout, index, members }) => {
  const own = rollout.waves.slice(index, index + 1);
  const { selector, maxConcurrent } = own[0] ?? {};
  const [wave, total] = [index + 1, memberCount(own)];
  const current = isOpen(rollout) && index === rollout.currentWave;
  return (
    <li id={`wave-${wave}`} aria-current={current ? 'step' : undefined}>
      <span class={`marker ${standingOf(rollout, index)}`} aria-hidden="true">
        {wave}
      </span>
      <section class="card">
        <header>
          <div class="chips">
            <h2>Wave {wave}</h2>
            {selector ? (
              <code class="chip">{selector}</code>
            ) : (
              <span class="muted">{index > 0 ? 'all the rest' : 'every cluster'}</span>
            )}
            {maxConcurrent && <span class="muted">{maxConcurrent} at a time</span>}
          </div>
          <Progress waves={own} policy={rollout.policy} />
        </header>
        {total === 0 && <p class="pad muted">No cluster is in this wave.</p>}
        {members.length > 0 && (
          <ul class="members">
            {members.map((member) => (
              <Member member={member} />
            ))}
          </ul>
        )}
        {total > 0 && (
          <footer id={`counts-${wave}`} class="counts">
            {memberShares(own)
              .filter(({ count }) => count > 0)
              .map(({ state, tone, count }) => (
                <a id={`${state}-${wave}`} class={`dot ${tone}`} href={rolloutLink(rollout.id, { wave, state })}>
                  {formatNumber(count)} {state}
                </a>
              ))}
            {total > members.length && (
              <a id={`all-${wave}`} href={rolloutLink(rollout.id, { wave })}>
                List all {plural(total, 'cluster')}
              </a>
            )}
          </footer>
        )}
      </section>
    </li>
  );
};

const MemberTable: FC<{ members: RolloutMember[] }> = ({ members }) => (
  <Table columns={['Cluster', 'State', 'Change', 'Message']} stacked>
    {members.map(({ cluster, state, revision, message }) => (
      <tr id={`row-${cluster}`}>
        <th scope="row">
          <a href={clusterLink(cluster)}>{cluster}</a>
        </th>
        <td>
          <Badge state={state} tone={memberTone(state)} />
        </td>
        <td class="nowrap">
          {revision && <a href={clusterLink(cluster, 'diff', { to: revision })}>revision {revision}</a>}
        </td>
        <td class="fill message">{message}</td>
      </tr>
    ))}
  </Table>
);

const Policy: FC<{ rollout: Rollout }> = ({ rollout: { policy, waves, createdAt } }) => (
  <div id="policy" class="card policy">
    <Facts
      facts={{
        Clusters: <Progress waves={waves} policy={policy} />,
        Started: <Time at={createdAt} />,
        ...(policy
          ? {
              Soak: formatSeconds(policy.soakSeconds),
              Deadline: formatSeconds(policy.deadlineSeconds),
              'Failures allowed': policy.maxFailures,
              'On more': policy.onFailure === 'pause' ? 'Pause' : 'Roll back',
            }
          : { Policy: 'None: every cluster at once' }),
      }}
    />
  </div>
);

export async function rolloutPage(c: UiContext): Promise<Response> {
  const [{ hub }, { caller }, id] = [c.env, c.var.visitor, readName(c, 'rollout')];
  const { wave, state, cursor } = readQuery(c, {
    wave: wholeNumber.min(1),
    state: z.enum(MEMBER_STATES),
    cursor: dnsLabel,
  });
  const rollout = await getRollout(hub, caller, id);
  const members = (query: Parameters<typeof getRolloutMembers>[3]): Promise<Page<RolloutMember>> =>
    getRolloutMembers(hub, caller, id, query);

  async function list(): Promise<JSX.Element> {
    const { items, next } = await members({ wave: wave && wave - 1, state, cursor, limit: PAGE_SIZE });
    const title = `Clusters${wave ? ` of wave ${wave}` : ''}${state ? `: ${state}` : ''}`;
    return (
      <Card id="list" title={title} aside={<a href={rolloutLink(id)}>All waves</a>}>
        {items.length > 0 ? <MemberTable members={items} /> : <Empty title="None at the moment" />}
        <Pager paged={!!cursor} next={next} link={(at) => rolloutLink(id, { wave, state, cursor: at })} />
      </Card>
    );
  }

  async function waves(): Promise<JSX.Element> {
    const isNear = (index: number): boolean => Math.abs(index - rollout.currentWave) <= WAVES_WITH_MEMBERS / 2;
    const [failed, ...pages] = await Promise.all([
      members({ state: 'failed', limit: MOST_FAILURES }),
      ...shownWaves(rollout).map((_, index) =>
        isNear(index) ? members({ wave: index, limit: MEMBERS_PER_WAVE }) : undefined,
      ),
    ]);
    return (
      <>
        {failed.items.length > 0 && (
          <Card
            id="failures"
            title="Failures"
            aside={failed.next && <a href={rolloutLink(id, { state: 'failed' })}>List all</a>}
          >
            <MemberTable members={failed.items} />
          </Card>
        )}
        <ol id="waves" class="waves">
          {pages.map((page, index) => (
            <Wave rollout={rollout} index={index} members={page?.items ?? []} />
          ))}
        </ol>
      </>
    );
  }

  return respond(
    c,
    { title: `Rollout of ${rollout.profile}`, section: 'Rollouts', live: isOpen(rollout) },
    <>
      <Heading title={rollout.profile} parent={['Rollouts', ROLLOUTS]} badges={<Badge state={rollout.state} />}>
        Revision {rollout.profileRevision} of the profile · rollout <code>{id}</code>
      </Heading>
      {rollout.reason && (
        <p id="reason" class={`notice ${TONES[rollout.state]}`}>
          {rollout.reason}
        </p>
      )}
      <Policy rollout={rollout} />
      {await (wave || state ? list() : waves())}
    </>,
  );
}
