import type { Child, FC } from 'hono/jsx';
import type { Advice } from '../../contract/index.ts';
import { withDates } from '../format.ts';
import { Time, withCode } from './blocks.tsx';
import type { Tone } from './status.tsx';

const TONES: Record<Advice['severity'], Tone> = { fault: 'bad', warning: 'warn', note: 'busy' };

/** How the hub's messages count the clusters that they do not name. */
const UNNAMED = /(\band \d+ more\b|\b\d+ clusters failed\b)/;

/** A message of the hub, in which each "and 9 more" leads to the `list` of them all. */
export function withRest(message: string, list: string | undefined): Child {
  if (!list) return withCode(withDates(message));
  return withDates(message)
    .split(UNNAMED)
    .map((part, i) => (i % 2 === 0 ? withCode(part) : <a href={list}>{part}</a>));
}

/** What a state means, since when, and what to do. */
export const AdviceBox: FC<Pick<Advice, 'severity' | 'title'> & Partial<Advice> & { list?: string }> = (advice) => (
  <section class={`notice advice ${TONES[advice.severity]}`}>
    <header>
      <h2>{advice.title}</h2>
      {advice.since && (
        <span>
          Began <Time at={advice.since} />
        </span>
      )}
      {advice.until && (
        <span>
          Ends <Time at={advice.until} />
        </span>
      )}
    </header>
    {advice.message && <p class="message">{withRest(advice.message, advice.list)}</p>}
    {advice.next && (
      <p>
        <strong>Next:</strong> {withCode(advice.next)}
      </p>
    )}
    {advice.command && <code class="command">{advice.command}</code>}
  </section>
);
