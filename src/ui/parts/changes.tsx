// Code, diffs, impact and findings, as revisions, rollouts, plans and confirmations show them.
import { type Child, createContext, type FC, useContext } from 'hono/jsx';
import type { Change, ClusterFinding, ClusterStatus, Impact, ProfilePlan } from '../../contract/index.ts';
import { sameJson } from '../../domain/json/value.ts';
import { diffHunks, disruptionWords, linesOf, toYaml } from '../../domain/text/display.ts';
import { plural } from '../format.ts';
import { clusterLink } from '../links.ts';
import { Card, Entry, Facts, Some, useSome } from './blocks.tsx';
import { ImpactBadges } from './status.tsx';

const MAX_DIFF_LINES = 2000;

export const Code: FC<{ text: string }> = ({ text }) => (
  <div class="code">
    <pre class="gutter" aria-hidden="true">
      {Array.from(linesOf(text), (_, i) => i + 1).join('\n')}
    </pre>
    <pre class={text.trimEnd().includes('\n') ? undefined : 'one-line'}>
      <code>{text}</code>
    </pre>
  </div>
);

interface DiffLine {
  /** `@` is a gap, and `\` says that the line above lacks its line break. */
  sign: string;
  text: string;
  before?: number;
  after?: number;
}

export function diffText(before: string, after: string): DiffLine[] {
  return diffHunks(before, after, 3).flatMap(({ oldStart, newStart, lines }, i) => [
    ...(i > 0 ? [{ sign: '@', text: '' }] : []),
    ...lines.map((line) => {
      const sign = line.charAt(0);
      return {
        sign,
        text: line.slice(1),
        before: ' -'.includes(sign) ? oldStart++ : undefined,
        after: ' +'.includes(sign) ? newStart++ : undefined,
      };
    }),
  ]);
}

/** One changed byte of cloud.conf reboots nodes, so a change that cannot be seen is spelled out. */
function revealed(line: string): Child {
  const visible = line.trimEnd();
  const spell = (text: string): string =>
    text.replace(/[\p{Cc}\p{Cf}\u00a0]/gu, (character) => {
      const short = { '\t': '→\t', '\r': '\\r' }[character];
      return short ?? `\\u${character.codePointAt(0)?.toString(16).padStart(4, '0')}`;
    });
  const trailing = spell(line.slice(visible.length).replaceAll(' ', '·'));
  return [spell(visible), trailing && <mark>{trailing}</mark>];
}

const ROW_STYLES: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'gap', '\\': 'gap' };

const TextDiff: FC<{ before: string; after: string }> = ({ before, after }) => {
  const lines = diffText(before, after);
  const { shown, rest } = useSome(lines, MAX_DIFF_LINES, 'more line');
  return (
    <div class="scroll">
      <table class="diff">
        {shown.map(({ sign, text, before, after }) => (
          <tr class={ROW_STYLES[sign]}>
            <td class="line">{before}</td>
            <td class="line">{after}</td>
            <td class="sign">{sign === '@' ? '⋯' : sign}</td>
            <td>{'+-'.includes(sign) ? revealed(text) : text}</td>
          </tr>
        ))}
      </table>
      {rest && <p class="pad">{rest}</p>}
    </div>
  );
};

/** A field's path, which may break after any dot. */
export const PathLabel: FC<{ path: string }> = ({ path }) => (
  <code class="path">{path.split(/(?<=\.)/).map((step) => [step, <wbr />])}</code>
);

const MOST_CHANGES = 200;
const MOST_NAMES = 12;

const isFile = (value: unknown): boolean => typeof value === 'string' && value.includes('\n');

const ValueDiff: FC<Change> = ({ path, before, after }) => {
  const file = path === 'rendered.cloudConf' || path.startsWith('cloudConfig.data.') || [before, after].some(isFile);
  const textOf = (value: unknown): string => {
    if (value === undefined) return '';
    return file && typeof value === 'string' ? value : toYaml(value);
  };
  return sameJson(before, after) ? (
    <p class="pad muted">A credential differs. Its value is never shown.</p>
  ) : (
    <div class={file ? undefined : 'unnumbered'}>
      <TextDiff before={textOf(before)} after={textOf(after)} />
    </div>
  );
};

export const Changes: FC<{ diff: Change[] }> = ({ diff }) => (
  <Some
    items={diff}
    most={MOST_CHANGES}
    noun="more change"
    entries
    each={(change) => (
      <div class="change">
        <h3>
          <PathLabel path={change.path || 'The whole document'} />
          <small class="muted">{change.before === undefined ? 'added' : change.after === undefined && 'removed'}</small>
        </h3>
        <ValueDiff {...change} />
      </div>
    )}
  />
);

const Side: FC<{ title: string; value: unknown; absent: string }> = ({ title, value, absent }) => (
  <div>
    <dt>{title}</dt>
    <dd>
      {value === undefined ? <span class="muted">{absent}</span> : <code class="value">{toYaml(value).trimEnd()}</code>}
    </dd>
  </div>
);

export const Drift: FC<{ title: string; fields: ClusterStatus['drift'] }> = ({ title, fields }) =>
  fields.length === 0 ? null : (
    <Card id="drift" title={title}>
      {fields.map(({ object, path, wanted, live, observed }) => (
        <Entry line={[<PathLabel path={path} />, <span class="muted">{object}</span>]}>
          {observed && (isFile(wanted) || isFile(live) || sameJson(wanted, live)) ? (
            [
              <p class="muted small">From the wanted text (−) to the live one (+)</p>,
              <ValueDiff path={path} before={wanted} after={live} />,
            ]
          ) : (
            <dl class="sides">
              <Side title="Wanted" value={wanted} absent="Not set" />
              <Side title="Live" value={live} absent={observed ? 'Not set' : 'The agent does not report it'} />
            </dl>
          )}
        </Entry>
      ))}
    </Card>
  );

export const ImpactReasons: FC<Pick<Impact, 'reasons' | 'procedure'>> = ({ reasons, procedure }) => (
  <>
    {procedure && (
      <Entry
        line={<strong>A migration, which reboots each node {plural(procedure.reboots, 'time')}</strong>}
        message={procedure.steps.map((step, i) => `${i + 1}. ${step}`).join('\n')}
      />
    )}
    {reasons.map((reason) => {
      // Another reason may say that the same object disrupts, and "No disruption" here would deny that.
      const isRemark = reason.effect === 'none' && reason.reversible;
      return (
        <Entry
          line={[!isRemark && <ImpactBadges impact={reason} />, <PathLabel path={reason.path} />]}
          message={reason.message}
        />
      );
    })}
  </>
);

/** The clusters and rollouts that have no page for this visitor: they do not exist yet, or the token may not see them. */
export const WithoutPage = createContext<ReadonlySet<string>>(new Set());

export const ClusterNames: FC<{ names: string[] }> = ({ names }) => {
  const withoutPage = useContext(WithoutPage);
  const linked = (name: string): Child =>
    withoutPage.has(name) ? <span>{name}</span> : <a href={clusterLink(name)}>{name}</a>;
  return (
    <span class="chips">
      <Some items={names} most={MOST_NAMES} each={linked} />
    </span>
  );
};

/** What a change to many clusters does to them. */
export const ImpactSummary: FC<Pick<ProfilePlan, 'clusters' | 'rebooting' | 'irreversible' | 'impact'>> = (plan) => (
  <>
    <Facts
      facts={Object.entries({
        Impact: <ImpactBadges impact={plan.impact} />,
        Changes: plural(plan.clusters.length, 'cluster'),
        [disruptionWords(plan.impact.effect).doesTo]: plural(plan.rebooting, 'cluster'),
        'Cannot be undone on': plan.irreversible.length > 0 ? plural(plan.irreversible.length, 'cluster') : undefined,
      })}
    />
    <ImpactReasons {...plan.impact} />
  </>
);

type FindingsProps = { findings: (ClusterFinding & { clusters?: string[] })[] };

export const FindingEntries: FC<FindingsProps & { tone?: 'warn' | 'bad' }> = ({ findings, tone = 'warn' }) => (
  <>
    {findings.map(({ layer, rule, path, message, cluster, resource, clusters = [] }) => (
      <Entry
        line={[
          <span class={`badge ${tone}`}>{layer}</span>,
          <strong>{rule}</strong>,
          <PathLabel path={path} />,
          <span class="muted">{cluster ?? resource}</span>,
          clusters.length > 0 && <ClusterNames names={clusters} />,
        ]}
        message={message}
      />
    ))}
  </>
);

export const FindingsCard: FC<FindingsProps & { title: string }> = ({ title, findings }) =>
  findings.length === 0 ? null : (
    <Card title={title}>
      <FindingEntries findings={findings} />
    </Card>
  );
