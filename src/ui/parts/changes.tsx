// Diffs, impact and findings, as revisions, rollouts, plans and confirmations show them.
import type { FC } from 'hono/jsx';
import type { Change, ClusterFinding, ClusterStatus, Impact, ProfilePlan } from '../../contract/index.ts';
import { sameJson } from '../../domain/json/value.ts';
import { disruptionWords, toYaml } from '../../domain/text/display.ts';
import { plural } from '../format.ts';
import { clusterLink } from '../links.ts';
import { Card, Entry, Facts } from './blocks.tsx';
import { FieldPath, TextDiff } from './code.tsx';
import { Some } from './some.tsx';
import { ImpactBadges } from './status.tsx';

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

/** Goes in a card. */
export const Changes: FC<{ diff: Change[] }> = ({ diff }) => (
  <Some
    items={diff}
    most={MOST_CHANGES}
    noun="more change"
    entries
    each={(change) => (
      <div class="change">
        <h3>
          <FieldPath path={change.path || 'The whole document'} />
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
        <Entry line={[<FieldPath path={path} />, <span class="muted">{object}</span>]}>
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
          line={[!isRemark && <ImpactBadges impact={reason} />, <FieldPath path={reason.path} />]}
          message={reason.message}
        />
      );
    })}
  </>
);

/** `unborn` are those that do not exist yet, and so have no page. */
export const ClusterNames: FC<{ names: string[]; unborn?: ReadonlySet<string> }> = ({ names, unborn }) => (
  <span class="chips">
    <Some
      items={names}
      most={MOST_NAMES}
      each={(name) => (unborn?.has(name) ? <span>{name}</span> : <a href={clusterLink(name)}>{name}</a>)}
    />
  </span>
);

/** What a change to many clusters does to them. Goes in a card. */
export const Reach: FC<Pick<ProfilePlan, 'clusters' | 'rebooting' | 'irreversible' | 'impact'>> = (plan) => (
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

type FindingsProps = { findings: (ClusterFinding & { clusters?: string[] })[]; unborn?: ReadonlySet<string> };

export const FindingEntries: FC<FindingsProps & { tone?: 'warn' | 'bad' }> = ({ findings, unborn, tone = 'warn' }) => (
  <>
    {findings.map(({ layer, rule, path, message, cluster, resource, clusters = [] }) => (
      <Entry
        line={[
          <span class={`badge ${tone}`}>{layer}</span>,
          <strong>{rule}</strong>,
          <FieldPath path={path} />,
          <span class="muted">{cluster ?? resource}</span>,
          clusters.length > 0 && <ClusterNames names={clusters} unborn={unborn} />,
        ]}
        message={message}
      />
    ))}
  </>
);

export const Findings: FC<FindingsProps & { title: string }> = ({ title, findings, unborn }) =>
  findings.length === 0 ? null : (
    <Card title={title}>
      <FindingEntries findings={findings} unborn={unborn} />
    </Card>
  );
