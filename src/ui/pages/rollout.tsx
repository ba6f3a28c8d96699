import type { Child, FC } from 'hono/jsx';
import { z } from 'zod';
import {
  MEMBER_STATES,
  type MemberState,
  type Page,
  type Preview,
  type Rollout,
  type RolloutMember,
} from '../../contract/index.ts';
import { dnsLabel } from '../../domain/cluster/formats.ts';
import { countOf, profilesInOrder, shownWaves } from '../../domain/delivery/progress.ts';
import { getRolloutChange } from '../../hub/rollouts/preview.ts';
import { getRolloutMembers } from '../../hub/rollouts/read.ts';
import { getRelated } from '../../hub/rollouts/related.ts';
import { offer } from '../actions/action.tsx';
import { ROLLOUT_ACTIONS } from '../actions/rollout.tsx';
import type { UiContext } from '../context.ts';
import { formatSeconds, plural } from '../format.ts';
import { respond } from '../layout.tsx';
import { AUDIT, profileLink, ROLLOUTS, rolloutLink, withQuery } from '../links.ts';
import { Card, Empty, Facts, Heading, Pager, Time } from '../parts/blocks.tsx';
import { Groups } from '../parts/preview.tsx';
import {
  changeOf,
  isOpen,
  memberStanding,
  nounOf,
  Progress,
  profileNames,
  RolloutBadge,
  RolloutImpact,
  timeLeft,
} from '../parts/waves.tsx';
import { readQuery, wholeNumber } from '../query.ts';
import { standingOf } from './rollout-standing.tsx';
import { MemberTable, Wave } from './rollout-waves.tsx';

const PAGE_SIZE = 100;
const MEMBERS_PER_WAVE = 36;
/** Listing a wave's members costs queries at every refresh. */
const WAVES_WITH_MEMBERS = 8;
const MOST_FAILURES = 10;
/** The order in which a wave that is too large to show whole lists its clusters. */
const AWAITED_FIRST: MemberState[] = ['failed', 'released', 'pending', 'skipped', 'reverted', 'passed'];

function reactionOf({ direction, undo, policy }: Rollout): string {
  if (direction === 'back') return 'The rollback waits';
  if (undo) return 'The rollback pauses';
  return policy?.onFailure === 'pause' ? 'The rollout pauses' : 'The rollout rolls back';
}

const Summary: FC<{ rollout: Rollout }> = ({ rollout }) => {
  const { policy, direction, createdAt, updatedAt } = rollout;
  return (
    <div id="policy" class="card policy">
      <Facts
        facts={Object.entries({
          Clusters: <Progress {...rollout} />,
          [direction === 'back' ? 'Impact as it went out' : 'Impact']: <RolloutImpact {...rollout} />,
          Started: <Time at={createdAt} />,
          ...(isOpen(rollout) ? { 'Time left': timeLeft(rollout) } : { Ended: <Time at={updatedAt} /> }),
        })}
      />
      <p class="entry muted">
        {policy
          ? `Each cluster has ${formatSeconds(policy.deadlineSeconds)} to become healthy, and must stay so for ${formatSeconds(policy.soakSeconds)}. ${reactionOf(rollout)} ${policy.maxFailures === 0 ? 'at the first failure' : `after more than ${plural(policy.maxFailures, 'failure')}`}.`
          : 'It has no waves: every cluster gets the change at once.'}
      </p>
    </div>
  );
};

/** The hub keeps the change as it went out, so on the way back the words must say that it is being taken away. */
function headingOfChange({ direction, undo, state }: Rollout): [title: string, aside: string] {
  if (direction === 'back') return ['The change to take back', 'As it went out. A cluster that goes back loses it'];
  if (state === 'superseded' || state === 'aborted') return ['The change', 'What its clusters were to get'];
  const given = state === 'completed' ? 'What it gave its clusters' : 'What its clusters get';
  return ['The change', undo ? 'What takes its clusters back' : given];
}

const TheChange: FC<{ rollout: Rollout; change: Preview; hidden: ReadonlySet<string> }> = ({
  rollout,
  change,
  hidden,
}) => {
  const [title, aside] = headingOfChange(rollout);
  return (
    <Card id="change" title={title} aside={aside}>
      {change.clusters.length > 0 ? (
        <Groups {...change} unborn={hidden} />
      ) : (
        <p class="pad">It has no change for any cluster.</p>
      )}
      {change.ungrouped > 0 && (
        <p class="entry">
          <a href={rolloutLink(rollout.id, { list: 'all' })}>List all clusters</a>, each with its diff once it has the
          change.
        </p>
      )}
    </Card>
  );
};

export async function rolloutPage(c: UiContext): Promise<Response> {
  const [{ hub }, { caller }] = [c.env, c.var.visitor];
  const {
    wave,
    state,
    list: listed,
    cursor,
  } = readQuery(c, {
    wave: wholeNumber.min(1),
    state: z.enum(MEMBER_STATES),
    list: z.enum(['all', 'awaited']),
    cursor: dnsLabel,
  });
  const rollout = await ROLLOUT_ACTIONS.load(c);
  const { id, profile, profileRevision: revision } = rollout;
  const related = await getRelated(hub, caller, rollout);
  const shared = { rollout, hidden: related.hidden };
  const members = (query: Parameters<typeof getRolloutMembers>[3]): Promise<Page<RolloutMember>> =>
    getRolloutMembers(hub, caller, id, query);

  async function list(): Promise<Child> {
    const awaited = listed === 'awaited';
    const { items, next } = await members({ wave: wave && wave - 1, state, awaited, cursor, limit: PAGE_SIZE });
    const title = [
      'Clusters',
      wave && ` of wave ${wave}`,
      awaited && ' that it waits for, or that failed',
      state && `: ${memberStanding(state, rollout.direction)[1]}`,
    ];
    return (
      <Card id="list" title={title} aside={<a href={rolloutLink(id)}>All waves</a>}>
        {items.length > 0 ? <MemberTable {...shared} members={items} /> : <Empty title="None at the moment" />}
        <Pager paged={!!cursor} next={next} link={(at) => rolloutLink(id, { wave, state, list: listed, cursor: at })} />
      </Card>
    );
  }

  async function shownOf(wave: number): Promise<RolloutMember[]> {
    const own = rollout.waves.slice(wave, wave + 1);
    if (countOf(own) <= MEMBERS_PER_WAVE) return (await members({ wave, limit: MEMBERS_PER_WAVE })).items;
    const shown: RolloutMember[] = [];
    for (const state of AWAITED_FIRST) {
      const limit = Math.min(countOf(own, state), MEMBERS_PER_WAVE - shown.length);
      if (limit > 0) shown.push(...(await members({ wave, state, limit })).items);
    }
    return shown;
  }

  async function waves(): Promise<Child> {
    const isNear = (index: number): boolean => Math.abs(index - rollout.currentWave) <= WAVES_WITH_MEMBERS / 2;
    const [failed, ...pages] = await Promise.all([
      members({ state: 'failed', limit: MOST_FAILURES }),
      ...shownWaves(rollout).map((_, index) => (isNear(index) ? shownOf(index) : [])),
    ]);
    const listAll = <a href={rolloutLink(id, { state: 'failed' })}>List all</a>;
    return (
      <>
        {failed.items.length > 0 && (
          <Card id="failures" title="Failures" aside={failed.next && listAll}>
            <MemberTable {...shared} members={failed.items} />
          </Card>
        )}
        <ol id="waves" class="waves">
          {pages.map((shown, index) => (
            <Wave {...shared} index={index} members={shown} />
          ))}
        </ol>
      </>
    );
  }

  const title = `${nounOf(rollout)} of ${profileNames(rollout)}`;
  const standing = standingOf(rollout, related.newer);
  return respond(
    c,
    { title, section: 'Rollouts', live: isOpen(rollout) ? 'fast' : 'slow' },
    <>
      <Heading title={title} parent={['Rollouts', ROLLOUTS]} badges={<RolloutBadge {...rollout} />}>
        {related.hasRevision ? <a href={profileLink(profile, { revision })}>{changeOf(rollout)}</a> : changeOf(rollout)}
        {profilesInOrder(rollout)
          .slice(1)
          .map((other) => [
            ' · with ',
            related.profiles.includes(other) ? <a href={profileLink(other)}>{other}</a> : other,
          ])}{' '}
        · rollout <code>{id}</code> · <a href={withQuery(AUDIT, { kind: 'rollout', name: id })}>Audit events</a>
      </Heading>
      {standing && <div id="standing">{standing}</div>}
      {await offer(c, ROLLOUT_ACTIONS, rollout)}
      <Summary rollout={rollout} />
      {await (wave || state || listed ? list() : waves())}
      <TheChange {...shared} change={await getRolloutChange(hub, caller, id)} />
    </>,
  );
}
