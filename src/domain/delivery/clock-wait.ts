// How long freezes and a maintenance window hold a change. Each can prolong the other: a freeze may end while the window
// is closed, and the window may open during the next freeze.
import { type MaintenanceWindow, nextOpening } from '../cluster/window.ts';
import type { NamedPolicy } from '../model/policies.ts';
import { type ActiveFreeze, freezesFrom } from '../policies/freezes.ts';
import type { Wait } from './state.ts';

const causeOf = ({ policy, reason }: ActiveFreeze): string => `policy ${policy.name}: ${reason}`;

/** The first time from `start` on at which the window is open and nothing is frozen, and the first freeze on the way. */
function firstFreeOpening(
  policies: readonly NamedPolicy[],
  window: MaintenanceWindow,
  start: string,
): { until: string; missedFor?: ActiveFreeze } {
  let missedFor: ActiveFreeze | undefined;
  for (let from = start; ; ) {
    const until = nextOpening(window, new Date(from)).toISOString();
    // A freeze to the end of 9999 stands for "until further notice", and neither the API nor Postgres takes a later time.
    if (until.startsWith('+')) return { until: from, missedFor };
    const freezes = freezesFrom(policies, until);
    const last = freezes.at(-1);
    if (!last) return { until, missedFor };
    missedFor ??= freezes[0];
    from = last.until;
  }
}

/** `policies` are those whose freezes hold the change. The wait lasts until neither they nor the window hold it. */
export function clockWait(
  policies: readonly NamedPolicy[],
  window: MaintenanceWindow | undefined,
  now: string,
): Wait | undefined {
  const [first, ...later] = freezesFrom(policies, now);
  const last = later.at(-1);
  const thaw = (last ?? first)?.until ?? now;
  const { until, missedFor } = window ? firstFreeOpening(policies, window, thaw) : { until: thaw };
  if (!first) {
    if (until === now) return undefined;
    const message = missedFor
      ? `It waits for its maintenance window, which is open outside a freeze at ${until}. Until then it opens only in freezes, first that of ${causeOf(missedFor)}`
      : `It waits for its maintenance window, which opens at ${until}`;
    return { held: 'maintenance-window', message, endsBy: 'itself', until };
  }
  const prolonged = last && causeOf(last) !== causeOf(first) ? `, and in the end by ${causeOf(last)}` : '';
  const frozen = `It is frozen until ${thaw} by ${causeOf(first)}${prolonged}`;
  if (until === thaw) return { held: 'freeze', message: frozen, endsBy: 'itself', until };
  const message = `${frozen}. After that it waits for its maintenance window, until ${until}`;
  return { held: 'freeze', message, endsBy: 'itself', until, changesAt: thaw };
}

/** When time alone ends a wait, or changes its cause. */
export const nextLookAt = (wait: Wait | null | undefined): string | undefined => wait?.changesAt ?? wait?.until;
