// The list of rollouts, and one rollout's page: its state, its waves or a list of its clusters, and its change.
import type { Child, FC } from 'hono/jsx';
import { z } from 'zod';
import {
  type Advice,
  MEMBER_STATES,
  type MemberState,
  type Page,
  type Preview,
  type Rollout,
  type RolloutMember,
} from '../../contract/index.ts';
import { dnsLabel } from '../../domain/cluster/formats.ts';
import { countOf, goneBackIn, isRollback, profilesInOrder, shownWaves } from '../../domain/delivery/progress.ts';
import { getRolloutChange } from '../../hub/rollouts/preview.ts';
import { getRelated, getRolloutMembers, getRollouts, type RolloutOverview } from '../../hub/rollouts/read.ts';
import { offer } from '../actions/action.tsx';
import { ROLLOUT_ACTIONS } from '../actions/rollout.tsx';
import { formatNumber, formatSeconds, inWords, plural } from '../format.ts';
import { respond } from '../layout.tsx';
import { AUDIT, profileLink, ROLLOUTS, rolloutLink, withQuery } from '../links.ts';
import { Card, Empty, Facts, Heading, linkIf, Pager, Table, Time } from '../parts/blocks.tsx';
import { WithoutPage } from '../parts/changes.tsx';
import { Groups } from '../parts/preview.tsx';
import {
  awaitedLink,
  currentWave,
  describeChange,
  describeMember,
  isOpen,
  Progress,
  profileNames,
  RolloutBadge,
  RolloutImpactBadges,
  rolloutOrRollback,
  rolloutTitle,
  timeLeft,
} from '../parts/rollout.tsx';
import { AdviceBox, withRest } from '../parts/status.tsx';
import { PAGE_SIZE, queryNumber, readQuery, type UiContext } from '../request.ts';
import { MemberTable, WaveCard } from './rollout-waves.tsx';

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

function goneBackOf({ waves }: Rollout): string | undefined {
  const back = goneBackIn(waves);
  return back && `${formatNumber(back.reported)} of ${plural(back.clusters, 'cluster')} reported going back.`;
}

function afterPause(rollout: Rollout): string {
  const { stuck, waves } = rollout;
  if (isRollback(rollout)) {
    const resume = stuck
      ? 'To continue the rollback, mend the failed clusters and resume, or skip them.'
      : 'A resume continues the rollback.';
    return `${resume} An abort leaves the change on the clusters that still have it.`;
  }
  // The hub began a rollback by itself, and found that it could not finish it.
  const goesForward =
    countOf(waves, 'reverted') > 0 ? ' A resume sends the change forward again, also to those that went back.' : '';
  return `${stuck ? 'Mend the failed clusters and resume, or skip them, or roll back.' : 'Resume it, abort it or roll it back.'}${goesForward}`;
}

function afterEnd({ state, direction, undo, profile }: Rollout): string {
  if (state !== 'aborted') return 'Correct the profile in git.';
  const kept = 'Clusters keep what they have, so they may differ.';
  if (undo) return `${kept} To start the rollback again, run \`fleetconf rollback profile/${profile}\`.`;
  if (direction === 'back') return `${kept} Roll it back again to reach the rest.`;
  return `${kept} Roll it back, change the profile, or apply it again with --restart.`;
}

/**
 * The notice at the top of the page: the rollout's state, and what a person can do about it.
 * `newer` is the rollout that took over or followed, if the reader may open it.
 */
function stateNotice(rollout: Rollout, newer: RolloutOverview | undefined): Child {
  const { state, stuck, reason, waitingFor, awaitsApproval, supersededBy, updatedAt: since } = rollout;
  const successor = newer && <a href={rolloutLink(newer.id)}>{newer.undo ? 'A rollback' : 'A newer rollout'}</a>;
  if (supersededBy) {
    return (
      <p class="notice idle">
        {successor ?? "A newer rollout, which reaches beyond this token's selector,"} took over, <Time at={since} />.
      </p>
    );
  }
  if (state === 'completed') {
    return (
      successor && <p class="notice idle">{successor} has followed, so its clusters may no longer have this change.</p>
    );
  }
  const noun = rolloutOrRollback(rollout);
  const list = awaitedLink(rollout);
  const message = [reason, goneBackOf(rollout), waitingFor && `It waits for ${waitingFor}.`].filter(Boolean).join('\n');
  const box = (severity: Advice['severity'], title: string, more: Partial<Advice>): Child => (
    <AdviceBox {...{ severity, title, list, ...more }} />
  );
  if (state === 'paused') {
    return box(stuck ? 'fault' : 'warning', `The ${noun} is paused`, { since, message, next: afterPause(rollout) });
  }
  if (awaitsApproval !== null) {
    const next = 'Someone other than the author checks the earlier waves, and approves this one.';
    return box('warning', `Wave ${awaitsApproval + 1} waits for approval`, { since, next });
  }
  if (stuck) {
    const next = 'Open the clusters that it waits for. Each says what it needs.';
    return box('fault', `The ${noun} is stuck`, {
      message: `${message}\nIts state or wave last changed at ${since}.`,
      next,
    });
  }
  if (isOpen(rollout)) return message && <p class="notice busy lines">{withRest(message, list)}</p>;
  const title = state === 'aborted' && isRollback(rollout) ? 'The rollback ended unfinished' : inWords(state);
  return box('warning', title, { since, message, next: afterEnd(rollout) });
}

const MEMBERS_PER_PAGE = 100;
const MEMBERS_PER_WAVE = 36;
/** Listing a wave's members costs queries at every refresh. */
const WAVES_WITH_MEMBERS = 8;
const MOST_FAILURES = 10;
/** The order in which a wave that is too large to show whole lists its clusters. */
const AWAITED_FIRST: MemberState[] = ['failed', 'released', 'pending', 'skipped', 'reverted', 'passed'];

const PARAMETERS = {
  wave: queryNumber.min(1),
  state: z.enum(MEMBER_STATES),
  list: z.enum(['all', 'awaited']),
  cursor: dnsLabel,
};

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
          [direction === 'back' ? 'Impact as it went out' : 'Impact']: <RolloutImpactBadges {...rollout} />,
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

/** The hub keeps the change as it went out, so during a rollback the heading must say that it is being removed. */
function headingOfChange({ direction, undo, state }: Rollout): [title: string, aside: string] {
  if (direction === 'back') return ['The change to take back', 'As it went out. A cluster that goes back loses it'];
  if (state === 'superseded' || state === 'aborted') return ['The change', 'What its clusters were to get'];
  const given = state === 'completed' ? 'What it gave its clusters' : 'What its clusters get';
  return ['The change', undo ? 'What takes its clusters back' : given];
}

const TheChange: FC<{ rollout: Rollout; change: Preview }> = ({ rollout, change }) => {
  const [title, aside] = headingOfChange(rollout);
  return (
    <Card id="change" title={title} aside={aside}>
      {change.clusters.length > 0 ? <Groups {...change} /> : <p class="pad">It has no change for any cluster.</p>}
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
  const { wave, state, list: listed, cursor } = readQuery(c, PARAMETERS);
  const rollout = await ROLLOUT_ACTIONS.load(c);
  const { id, profile, profileRevision: revision } = rollout;
  const related = await getRelated(hub, caller, rollout);
  const shared = { rollout, hidden: related.hidden };
  const members = (query: Parameters<typeof getRolloutMembers>[3]): Promise<Page<RolloutMember>> =>
    getRolloutMembers(hub, caller, id, query);

  async function list(): Promise<Child> {
    const awaited = listed === 'awaited';
    const { items, next } = await members({ wave: wave && wave - 1, state, awaited, cursor, limit: MEMBERS_PER_PAGE });
    const title = [
      'Clusters',
      wave && ` of wave ${wave}`,
      awaited && ' that it waits for, or that failed',
      state && `: ${describeMember(state, rollout.direction)[1]}`,
    ];
    return (
      <Card id="list" title={title} aside={<a href={rolloutLink(id)}>All waves</a>}>
        {items.length > 0 ? <MemberTable {...shared} members={items} /> : <Empty title="None at the moment" />}
        <Pager next={next} />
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
            <WaveCard {...shared} index={index} members={shown} />
          ))}
        </ol>
      </>
    );
  }

  const title = rolloutTitle(rollout);
  const notice = stateNotice(rollout, related.newer);
  return respond(
    c,
    { title, section: 'Rollouts', live: isOpen(rollout) ? 'fast' : 'slow' },
    <>
      <Heading title={title} parent={['Rollouts', ROLLOUTS]} badges={<RolloutBadge {...rollout} />}>
        {linkIf(related.hasRevision && profileLink(profile, { revision }), describeChange(rollout))}
        {profilesInOrder(rollout)
          .slice(1)
          .map((other) => [' · with ', linkIf(related.profiles.includes(other) && profileLink(other), other)])}{' '}
        · rollout <code>{id}</code> · <a href={withQuery(AUDIT, { kind: 'rollout', name: id })}>Audit events</a>
      </Heading>
      {notice && <div id="standing">{notice}</div>}
      {await offer(c, ROLLOUT_ACTIONS, rollout)}
      <Summary rollout={rollout} />
      {await (wave || state || listed ? list() : waves())}
      <WithoutPage.Provider value={related.hidden}>
        <TheChange rollout={rollout} change={await getRolloutChange(hub, caller, id)} />
      </WithoutPage.Provider>
    </>,
  );
}
