import type { Observed } from '../cluster/document.ts';
import type { Finding } from '../findings/finding.ts';
import { fleetFinding } from '../findings/fleet-rules.ts';
import type { Impact } from '../model/verdict.ts';

/** For each pool that the change reaches, and that someone has paused. It is never stored, as the pause may end. */
export function pausedPoolWarnings({ pools = [] }: Impact, live: Observed | undefined): Finding[] {
  return pools
    .filter(({ name, nodes }) => nodes !== 0 && live?.pausedPools?.includes(name))
    .map(({ name }) => {
      const message = `MachineConfigPool ${name} is paused. Its nodes get this change only when someone unpauses it, whatever the window, and the cluster does not settle until then. Unpause it first, or agree on a time with whoever paused it.`;
      return fleetFinding('pool-paused', '', message, name);
    });
}
