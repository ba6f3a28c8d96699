import type { FC } from 'hono/jsx';
import type { Rollout, RolloutMember } from '../../contract/index.ts';
import { countOf } from '../../domain/delivery/progress.ts';
import { formatNumber, inWords, plural, withDates } from '../format.ts';
import { clusterLink, rolloutLink } from '../links.ts';
import { linkIf, Table, withCode } from '../parts/blocks.tsx';
import { describeMember, isOpen, memberShares, Progress } from '../parts/rollout.tsx';
import { approvalsText, TONES } from '../parts/status.tsx';

interface Members {
  rollout: Rollout;
  members: RolloutMember[];
  /** The clusters beyond the reader's selector, which get no link. */
  hidden: ReadonlySet<string>;
}

function toneOfWave(rollout: Rollout, index: number): string {
  const { counts, rollback } = rollout.waves[index] ?? {};
  if (counts?.failed) return 'bad';
  if (rollback && rollout.direction === 'back') {
    return rollback.reported < rollback.clusters ? 'warn' : rollback.clusters > 0 ? 'good' : 'idle';
  }
  if (counts?.reverted) return 'warn';
  if (rollout.state === 'completed' || index < rollout.currentWave) return 'good';
  return index === rollout.currentWave ? TONES[rollout.state] : 'idle';
}

const MemberTiles: FC<Members> = ({ rollout, members, hidden }) => (
  <ul class="members">
    {members.map(({ cluster, state, message }) => {
      const [tone, words] = describeMember(state, rollout.direction);
      return (
        <li id={`member-${cluster}`}>
          <a class={`member ${tone}`} href={hidden.has(cluster) ? undefined : clusterLink(cluster)}>
            <span>{cluster}</span>
            <small>{message ? withCode(`${words}: ${withDates(message)}`) : words}</small>
          </a>
        </li>
      );
    })}
  </ul>
);

export const WaveCard: FC<Members & { index: number }> = ({ rollout, index, members, hidden }) => {
  const own = rollout.waves.slice(index, index + 1);
  const { selector, maxConcurrent, approvals } = own[0] ?? {};
  const approved = approvals && approvalsText(approvals);
  const [wave, total] = [index + 1, countOf(own)];
  const current = isOpen(rollout) && rollout.direction === 'forward' && index === rollout.currentWave;
  return (
    <li id={`wave-${wave}`} aria-current={current ? 'step' : undefined}>
      <span class={`marker ${toneOfWave(rollout, index)}`} aria-hidden="true">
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
            {approved && <span class="muted">Approvals: {approved}</span>}
          </div>
          <Progress {...rollout} waves={own} />
        </header>
        {total === 0 && <p class="pad muted">No cluster is in this wave.</p>}
        {members.length > 0 && <MemberTiles {...{ rollout, members, hidden }} />}
        {total > 0 && (
          <footer id={`counts-${wave}`} class="counts">
            {memberShares(own, rollout.direction)
              .filter(({ count }) => count > 0)
              .map(({ state, tone, words, count }) => (
                <a id={`${state}-${wave}`} class={`dot ${tone}`} href={rolloutLink(rollout.id, { wave, state })}>
                  {formatNumber(count)} {words}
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

export const MemberTable: FC<Members> = ({ rollout, members, hidden }) => (
  <Table
    rows={members}
    columns={{
      Cluster: ({ cluster }) => linkIf(!hidden.has(cluster) && clusterLink(cluster), cluster),
      State({ state }) {
        const [tone, words] = describeMember(state, rollout.direction);
        return <span class={`badge ${tone}`}>{inWords(words)}</span>;
      },
      Change({ cluster, revision, backRevision }) {
        const to = backRevision ?? revision;
        const text = `${backRevision ? 'back, as ' : ''}cluster revision ${to}`;
        return to && linkIf(!hidden.has(cluster) && clusterLink(cluster, 'diff', { to }), text);
      },
      Message: ({ message, failure }) => [
        message && withCode(withDates(message)),
        failure && !message?.includes(failure) && <small class="below">It had failed: {failure}</small>,
      ],
    }}
    classes={{ Change: 'nowrap', Message: 'fill message' }}
    rowHeader="Cluster"
    idOf={({ cluster }) => `row-${cluster}`}
    stacked
  />
);
