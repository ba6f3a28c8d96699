import type { Child, FC } from 'hono/jsx';
import { z } from 'zod';
import type { UpgradeCheck, UpgradeGroup, UpgradeSummary } from '../../contract/index.ts';
import { dnsLabel } from '../../domain/cluster/formats.ts';
import type { Selector } from '../../domain/cluster/selector.ts';
import { isUpgradeTarget, minorRelease, RELEASES } from '../../domain/releases/releases.ts';
import { getUpgradeSummary, listUpgradeChecks } from '../../hub/releases/upgrade-check.ts';
import { formatNumber, plural } from '../format.ts';
import { respond } from '../layout.tsx';
import { clusterLink, UPGRADE, withQuery } from '../links.ts';
import { Card, Empty, Heading } from '../parts/blocks.tsx';
import { Changes, FindingEntries } from '../parts/changes.tsx';
import { FilterForm, Input, SelectorInput } from '../parts/forms.tsx';
import { ImpactBadges } from '../parts/status.tsx';
import { readQuery, readTypedSelector, typedText, type UiContext } from '../request.ts';

const MOST_NAMES = 12;
const MOST_EXAMPLES = 20;

/** The hub has no schemas of a release that is not built in, so it cannot say that a cluster is ready for it. */
function faultOfRelease(to: string | undefined): string | undefined {
  if (!to || RELEASES.includes(minorRelease(to) ?? '')) return undefined;
  const offline = '. For a later one, run fleetconf upgrade-check on your files, with its CRDs in --crds';
  return `Give a release that this hub knows: ${RELEASES.join(', ')}${isUpgradeTarget(to) ? offline : ''}`;
}

const Details: FC<UpgradeCheck> = ({ name, from, errors, warnings, diff, impact }) => (
  <>
    <div class="entry chips">
      <a href={clusterLink(name)}>{name}</a>
      <span class="muted">from {from ?? 'an unknown release'}</span>
      {errors.length > 0 ? <span class="badge bad">Would be refused</span> : <ImpactBadges impact={impact} />}
    </div>
    <FindingEntries findings={errors} tone="bad" />
    <FindingEntries findings={warnings} />
    <Changes diff={diff} />
  </>
);

const Total: FC<UpgradeSummary['counts']> = ({ total, blocked, affected, unaffected, upgraded }) => (
  <p class={`notice ${blocked > 0 ? 'bad' : affected > 0 ? 'warn' : 'good'}`}>
    Of {plural(total, 'cluster')}: {formatNumber(blocked)} would be refused, {formatNumber(affected)} would change or be
    warned, and {formatNumber(unaffected)} would stay the same.
    {upgraded > 0 && ` That leaves ${formatNumber(upgraded)} already on this release or a later one.`}
  </p>
);

interface GroupProps {
  group: UpgradeGroup;
  example?: UpgradeCheck;
  link(cluster: string): string;
}

const Group: FC<GroupProps> = ({ group: { errors, warnings, paths, clusters }, example, link }) => {
  const links = clusters.map((name) => <a href={link(name)}>{name}</a>);
  const outcome = errors.length > 0 ? 'be refused' : paths.length > 0 ? 'change' : 'be warned';
  return (
    <Card
      title={`${plural(clusters.length, 'cluster')} would ${outcome}`}
      aside={[...errors, ...warnings, ...(paths.length > 0 ? [plural(paths.length, 'changed field')] : [])].join(', ')}
    >
      <div class="entry">
        <div class="chips">{links.slice(0, MOST_NAMES)}</div>
        {links.length > MOST_NAMES && (
          // The rest unfold in place, since a link to them would check the whole fleet again.
          <details>
            <summary>and {plural(links.length - MOST_NAMES, 'other')}</summary>
            <div class="chips">{links.slice(MOST_NAMES)}</div>
          </details>
        )}
      </div>
      {example && <Details {...example} />}
    </Card>
  );
};

async function ofFleet(c: UiContext, to: string, selector: Selector): Promise<Child> {
  const [{ hub }, { caller }] = [c.env, c.var.visitor];
  const { counts, groups } = await getUpgradeSummary(hub, caller, { to, selector }, c.req.raw.signal);
  if (counts.total === 0) return <Empty title="No cluster matches" />;
  const names = groups.slice(0, MOST_EXAMPLES).flatMap(({ clusters }) => clusters.slice(0, 1));
  const examples = await listUpgradeChecks(hub, caller, { to, selector, names, limit: MOST_EXAMPLES });
  return [
    <Total {...counts} />,
    groups.length > 0 && (
      <p class="muted">Clusters that meet the same rules and changes are grouped. Choose one for its own check.</p>
    ),
    groups.map((group) => (
      <Group
        group={group}
        example={examples.items.find(({ name }) => name === group.clusters[0])}
        link={(cluster) => withQuery(UPGRADE, { to, selector: c.req.query('selector'), cluster })}
      />
    )),
  ];
}

async function ofCluster(c: UiContext, to: string, name: string): Promise<Child> {
  const { items } = await listUpgradeChecks(c.env.hub, c.var.visitor.caller, {
    to,
    selector: [],
    names: [name],
    limit: 1,
  });
  if (!items[0]) return <Empty title="No cluster matches" />;
  return (
    <Card title={`Only the cluster ${name}`}>
      <Details {...items[0]} />
    </Card>
  );
}

export async function upgradePage(c: UiContext): Promise<Response> {
  const { cluster, ...asked } = readQuery(c, { to: typedText, selector: z.string(), cluster: dnsLabel });
  const { selector, fault: selectorFault } = readTypedSelector(asked.selector);
  const releaseFault = faultOfRelease(asked.to);
  const fault = releaseFault ?? selectorFault;
  return respond(
    c,
    { title: 'Upgrade check', section: 'Upgrade', status: fault ? 400 : 200 },
    <>
      <Heading title="Upgrade check" parent={cluster ? ['All clusters', withQuery(UPGRADE, asked)] : undefined}>
        What another OpenShift release would refuse or change. It changes nothing.
      </Heading>
      <FilterForm card button="Check" fault={fault}>
        <Input label="To release" name="to" value={asked.to} example="4.21" faulty={!!releaseFault} required />
        <SelectorInput value={asked.selector} faulty={!!selectorFault} />
      </FilterForm>
      {asked.to && !fault && (await (cluster ? ofCluster(c, asked.to, cluster) : ofFleet(c, asked.to, selector)))}
    </>,
  );
}
