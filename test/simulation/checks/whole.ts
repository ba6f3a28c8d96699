// Guarantee 9, first half: a cluster is served whole changes, and gains or loses one only while its rollout may move it.
import { alike, differing } from '../documents.ts';
import { compose, distinct, including, matters, newestUnsettled, without } from '../ledger.ts';
import { demand } from './violation.ts';

/** `change.state` is what the rollout was at the last look, or what a command has made of it since. */
function wasEver(change, rollouts, state) {
  return change.state === state || rollouts.get(change.id)?.state === state;
}

function whyNotForward(change, rollouts) {
  if (change.stoppedBy) return `was stopped by a ${change.stoppedBy}`;
  if (change.isTurnedBack) return 'was turned back';
  return wasEver(change, rollouts, 'running') ? undefined : `is ${change.state}`;
}

function whyNotBack(change, rollouts) {
  if (change.stoppedBy) return `was stopped by a ${change.stoppedBy}`;
  const hasEnded = change.state === 'running' && wasEver(change, rollouts, 'rolled-back');
  return change.isTurnedBack || hasEnded || wasEver(change, rollouts, 'rolling-back')
    ? undefined
    : 'is not rolling back';
}

/** Every way in which the rollouts could move the cluster on from `holding`, allowed or not. */
function waysFrom(ledger, holding, rollouts) {
  let ways = [{ from: holding, holding, moves: [] }];
  for (const change of newestUnsettled(ledger)) {
    const forward = { change, isForward: true, objection: whyNotForward(change, rollouts) };
    const back = { change, isForward: false, objection: whyNotBack(change, rollouts) };
    ways = ways.flatMap((way) => {
      const moved = [
        { ...way, holding: including(way.holding, change), moves: [...way.moves, forward] },
        { ...way, holding: without(way.holding, change), moves: [...way.moves, back] },
      ];
      return [way, ...moved.filter((each) => each.holding.length !== way.holding.length)];
    });
  }
  return ways;
}

/**
 * Notes which changes the cluster has now, and gives the fewest `moves` that lead to `document`. Where it is not known
 * which changes the cluster had, `possible` has the fewest moves for each case.
 */
export function explain(ledger, name, document, rollouts) {
  const ways = ledger.holdings[name].flatMap((holding) => waysFrom(ledger, holding, rollouts));
  const fitting = ways
    .filter(({ holding }) => alike(compose(ledger, name, holding), document))
    .sort((a, b) => a.moves.length - b.moves.length);
  const present = compose(ledger, name, ledger.holdings[name][0]);
  const odd = differing(present, document).map((field) => `${field} ${document[field]} for ${present[field]}`);
  demand(fitting.length > 0, 9, `${name} was served what no whole changes add up to: ${odd.join(', ')}`);
  const allowed = fitting.filter(({ moves }) => moves.every(({ objection }) => !objection));
  const { change, objection } = fitting[0].moves.find((move) => move.objection) ?? {};
  demand(allowed.length > 0, 'stops', `Rollout ${change?.id} moved ${name}, and it ${objection}: ${odd.join(', ')}`);
  // A move that alters nothing may hide behind one that does.
  const [{ moves }] = allowed;
  const possible = ledger.holdings[name].flatMap(
    (holding) => allowed.find(({ from }) => from === holding)?.moves ?? [],
  );
  ledger.holdings[name] = distinct(
    allowed.filter((way) => moves.length > 0 || way.moves.length === 0).map(({ holding }) => holding),
  );
  return { moves, possible };
}

/** A rollback may take a change that alters nothing, and a fix may join the change that it follows, with no new bundle. */
export function noteSilentMoves(ledger, name, rollouts) {
  const isSilent = (holding) => (move) =>
    !move.objection && (!move.isForward || without(holding, move.change).length < holding.length);
  const reached = ledger.holdings[name].flatMap((holding) =>
    waysFrom(ledger, holding, rollouts).filter(
      (way) =>
        way.moves.every(isSilent(holding)) &&
        (way.moves.length === 0 || alike(compose(ledger, name, holding), compose(ledger, name, way.holding))),
    ),
  );
  ledger.holdings[name] = distinct(reached.map(({ holding }) => holding));
}

/** A write that overrides all of a change on a cluster, or relabels the cluster out, takes that change from it. */
export function takeOverridden(ledger, before, name) {
  const taken = (holding) =>
    before.changes
      .filter((change) => holding.includes(change.number) && !ledger.changes[change.number].isSettled)
      .filter(
        (change) =>
          !holding.some((other) => other > change.number && before.changes[other].covers.includes(change.number)),
      )
      .filter((change) => matters(before, name, change, holding) && !matters(ledger, name, change, holding));
  // Of a superseded change the cluster may also keep what it has, as part of the newer one that is still to come.
  const outcomes = (holding) =>
    [taken(holding), taken(holding).filter(({ isSuperseded }) => !isSuperseded)].map((gone) =>
      gone.reduce(without, holding),
    );
  ledger.holdings[name] = distinct(ledger.holdings[name].flatMap(outcomes));
}
