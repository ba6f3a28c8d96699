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
import { countOf, profilesInOrder, shownWaves } from '../../domain/delivery/progress.ts';
import { dnsLabel } from '../../domain/schema/values.ts';
import { getRolloutChange } from '../../hub/rollouts/preview.ts';
import { getRolloutMembers } from '../../hub/rollouts/read.ts';
import { offer } from '../actions/action.tsx';
import { ROLLOUT_ACTIONS } from '../actions/rollout.tsx';
import type { UiContext } from '../context.ts';
import { formatSeconds, inWords, plural, withDates } from '../format.ts';
import { respond } from '../layout.tsx';
import { AUDIT, profileLink, ROLLOUTS, rolloutLink, withQuery } from '../links.ts';
import { AdviceBox } from '../parts/advice.tsx';
import { Card, Empty, Facts, Heading, Pager, Time } from '../parts/blocks.tsx';
import { Groups } from '../parts/preview.tsx';
import {
  changeOf,
  isOpen,
  nounOf,
  Progress,
  profileNames,
  RolloutBadge,
  RolloutImpact,
  timeLeft,
} from '../parts/waves.tsx';
import { readQuery, wholeNumber } from '../query.ts';
import { MemberTable, Wave } from './rollout-waves.tsx';

const PAGE_SIZE = 100;
const MEMBERS_PER_WAVE = 36;
/** Listing a wave's members costs queries at every refresh. */
const WAVES_WITH_MEMBERS = 8;
const MOST_FAILURES = 10;
/** The order in which a wave that is too large to show whole lists its clusters. */
const AWAITED_FIRST: MemberState[] = ['failed', 'released', 'pending', 'skipped', 'reverted', 'passed'];

function standingOf(rollout: Rollout): Child {
  const { state, stuck, reason, waitingFor, awaitsApproval, supersededBy, updatedAt: since } = rollout;
  const waits = waitingFor && `It waits for ${waitingFor}.`;
  if (supersededBy) {
    return (
      <p class="notice idle">
        <a href={rolloutLink(supersededBy)}>A newer rollout</a> took over, <Time at={since} />.
      </p>
    );
  }
  if (state === 'paused') {
    const next = stuck
      ? 'Mend the failed clusters and resume, or skip them, or roll back.'
      : 'Resume it, abort it or roll it back.';
    return (
      <AdviceBox
        severity={stuck ? 'fault' : 'warning'}
        title="The rollout is paused"
        {...{ since, next }}
        message={reason}
      />
    );
  }
  if (awaitsApproval !== null) {
    const next = 'Someone other than the author checks the earlier waves, and approves this one.';
    return (
      <AdviceBox severity="warning" title={`Wave ${awaitsApproval + 1} waits for approval`} {...{ since, next }} />
    );
  }
  const message = [reason, waits].filter(Boolean).join('\n');
  if (stuck) {
    const next = 'Open the clusters that it waits for. Each says what it needs.';
    return (
      <AdviceBox
        severity="fault"
        title="The rollout is stuck"
        message={`${message}\nIts state or wave last changed at ${since}.`}
        next={next}
      />
    );
  }
  if (isOpen(rollout)) return message && <p class="notice busy lines">{withDates(message)}</p>;
  if (state === 'completed') return null;
  const next =
    state === 'aborted'
      ? 'Clusters keep what they have, so they may differ. Roll it back, change the profile, or apply it again with --restart.'
      : 'Correct the profile in git.';
  return <AdviceBox severity="warning" title={inWords(state)} {...{ since, message, next }} />;
}

const Summary: FC<{ rollout: Rollout }> = ({ rollout }) => {
  const { policy, waves, createdAt, updatedAt } = rollout;
  return (
    <div id="policy" class="card policy">
      <Facts
        facts={Object.entries({
          Clusters: <Progress waves={waves} policy={policy} />,
          Impact: <RolloutImpact {...rollout} />,
          Started: <Time at={createdAt} />,
          ...(isOpen(rollout) ? { 'Time left': timeLeft(rollout) } : { Ended: <Time at={updatedAt} /> }),
        })}
      />
      <p class="entry muted">
        {policy
          ? `Each cluster has ${formatSeconds(policy.deadlineSeconds)} to become healthy, and must stay so for ${formatSeconds(policy.soakSeconds)}. The rollout ${policy.onFailure === 'pause' ? 'pauses' : 'rolls back'} ${policy.maxFailures === 0 ? 'at the first failure' : `after more than ${plural(policy.maxFailures, 'failure')}`}.`
          : 'It has no waves: every cluster gets the change at once.'}
      </p>
    </div>
  );
};

const TheChange: FC<{ change: Preview }> = ({ change }) => (
  <Card id="change" title="The change" aside="What its clusters get">
    {change.clusters.length > 0 ? <Groups {...change} /> : <p class="pad">It has no change for any cluster.</p>}
  </Card>
);

export async function rolloutPage(c: UiContext): Promise<Response> {
  const [{ hub }, { caller }] = [c.env, c.var.visitor];
  const { wave, state, cursor } = readQuery(c, {
    wave: wholeNumber.min(1),
    state: z.enum(MEMBER_STATES),
    cursor: dnsLabel,
  });
  const rollout = await ROLLOUT_ACTIONS.load(c);
  const { id, profile, profileRevision: revision } = rollout;
  const members = (query: Parameters<typeof getRolloutMembers>[3]): Promise<Page<RolloutMember>> =>
    getRolloutMembers(hub, caller, id, query);

  async function list(): Promise<Child> {
    const { items, next } = await members({ wave: wave && wave - 1, state, cursor, limit: PAGE_SIZE });
    const title = `Clusters${wave ? ` of wave ${wave}` : ''}${state ? `: ${state}` : ''}`;
    return (
      <Card id="list" title={title} aside={<a href={rolloutLink(id)}>All waves</a>}>
        {items.length > 0 ? <MemberTable members={items} /> : <Empty title="None at the moment" />}
        <Pager paged={!!cursor} next={next} link={(at) => rolloutLink(id, { wave, state, cursor: at })} />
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
            <MemberTable members={failed.items} />
          </Card>
        )}
        <ol id="waves" class="waves">
          {pages.map((shown, index) => (
            <Wave rollout={rollout} index={index} members={shown} />
          ))}
        </ol>
      </>
    );
  }

  const title = `${nounOf(rollout)} of ${profileNames(rollout)}`;
  const standing = standingOf(rollout);
  return respond(
    c,
    { title, section: 'Rollouts', live: isOpen(rollout) ? 'fast' : 'slow' },
    <>
      <Heading title={title} parent={['Rollouts', ROLLOUTS]} badges={<RolloutBadge {...rollout} />}>
        <a href={profileLink(profile, { revision })}>{changeOf(rollout)}</a>
        {profilesInOrder(rollout)
          .slice(1)
          .map((other) => [' · with ', <a href={profileLink(other)}>{other}</a>])}{' '}
        · rollout <code>{id}</code> · <a href={withQuery(AUDIT, { kind: 'rollout', name: id })}>Audit events</a>
      </Heading>
      {standing && <div id="standing">{standing}</div>}
      {await offer(c, ROLLOUT_ACTIONS, rollout)}
      <Summary rollout={rollout} />
      {await (wave || state ? list() : waves())}
      <TheChange change={await getRolloutChange(hub, caller, id)} />
    </>,
  );
}
