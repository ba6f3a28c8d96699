// The notice at the head of a rollout's page: where it stands, and what a person can do about it.
import type { Child } from 'hono/jsx';
import type { Advice, Rollout } from '../../contract/index.ts';
import { countOf, goneBackIn, isRollback } from '../../domain/delivery/progress.ts';
import type { RolloutStanding } from '../../hub/rollouts/read.ts';
import { formatNumber, inWords, plural } from '../format.ts';
import { rolloutLink } from '../links.ts';
import { AdviceBox, withRest } from '../parts/advice.tsx';
import { Time } from '../parts/blocks.tsx';
import { awaitedLink, isOpen } from '../parts/waves.tsx';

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
  const turnsRound =
    countOf(waves, 'reverted') > 0 ? ' A resume sends the change forward again, also to those that went back.' : '';
  return `${stuck ? 'Mend the failed clusters and resume, or skip them, or roll back.' : 'Resume it, abort it or roll it back.'}${turnsRound}`;
}

function afterEnd({ state, direction, undo, profile }: Rollout): string {
  if (state !== 'aborted') return 'Correct the profile in git.';
  const kept = 'Clusters keep what they have, so they may differ.';
  if (undo) return `${kept} To start the rollback again, run \`fleetconf rollback profile/${profile}\`.`;
  if (direction === 'back') return `${kept} Roll it back again to reach the rest.`;
  return `${kept} Roll it back, change the profile, or apply it again with --restart.`;
}

/** `newer` is the rollout that took over or followed, if the reader may open it. */
export function standingOf(rollout: Rollout, newer: RolloutStanding | undefined): Child {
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
  const noun = isRollback(rollout) ? 'rollback' : 'rollout';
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
