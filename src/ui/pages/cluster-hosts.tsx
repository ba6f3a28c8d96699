import type { FC } from 'hono/jsx';
import type { ClusterHosts } from '../../contract/index.ts';
import { someOf } from '../../domain/findings/wording.ts';
import type { NodeSet } from '../../domain/model/topology.ts';
import { getHosts } from '../../hub/clusters/objects.ts';
import { plural } from '../format.ts';
import { anchorOf, HostDrawing, Legend, toneOf } from '../hosts/drawing.tsx';
import { Card, EmptyCard, Some } from '../parts/blocks.tsx';
import { PathLabel } from '../parts/changes.tsx';
import { clusterTab, useTabLink } from './cluster-frame.tsx';
import { ObjectLink, ReportAge } from './cluster-objects.tsx';

const [MOST_SETS, MOST_NODES] = [8, 6];

const SetCard: FC<{ cluster: string; set: NodeSet; place: number; findings: ClusterHosts['findings'] }> = (props) => {
  const { cluster, set, place, findings } = props;
  const { nodes, selector, reported, templated } = set;
  const tabLink = useTabLink(cluster);
  const bySelector = selector ? ['Nodes with ', <code class="path">{selector}</code>] : 'Any node';
  const lacking =
    nodes.length > 0 ? 'These nodes report no interfaces, which takes NMState.' : 'No such node is reported.';
  return (
    <Card
      title={nodes.length > 0 ? plural(nodes.length, 'node') : bySelector}
      aside={
        <span class="chips">
          <Some items={nodes} most={MOST_NODES} each={(node) => <span class="chip">{node}</span>} />
        </span>
      }
    >
      <HostDrawing set={set} place={place} findings={findings} linkTo={(object) => tabLink('objects', { object })} />
      {(!reported || templated) && (
        <footer class="muted">
          {!reported && `${lacking} This shows only what the document says. `}
          {templated && 'A policy has names that each node fills in by itself, and those are not drawn.'}
        </footer>
      )}
    </Card>
  );
};

/** Links a finding to the elements that have its marker, since a narrow screen may not show them. */
const Places: FC<{ cluster: string; sets: readonly NodeSet[]; finding: number }> = ({ cluster, sets, finding }) => {
  const uncut = useTabLink(cluster)('hosts', { all: 'true' });
  const links = sets.flatMap(({ nodes, elements }, place) =>
    elements.flatMap(({ name, findings }, element) =>
      findings.includes(finding) ? (
        <a href={`${place < MOST_SETS ? '' : uncut}#${anchorOf(place, element)}`}>
          {nodes.length > 0 ? `${name} on ${someOf(nodes, 2)}` : name}
        </a>
      ) : (
        []
      ),
    ),
  );
  return links.length === 0 ? null : (
    <p class="chips muted">
      In the drawing: <Some items={links} most={MOST_NODES} each={(link) => link} />
    </p>
  );
};

export const hostsPage = clusterTab('Host network', async (c, { name, status }) => {
  const hosts = await getHosts(c.env.hub, c.var.visitor.caller, name);
  const { nodeSets, findings, omittedNodes, revision, unplaced } = hosts;
  const faultsIn = ({ elements }: NodeSet): number => Number(elements.some((each) => each.findings.length > 0));
  const sets = nodeSets.toSorted((a, b) => faultsIn(b) - faultsIn(a) || b.elements.length - a.elements.length);
  return (
    <>
      <ReportAge {...hosts}>
        Revision {revision}
        {revision > status.servedRevision && ', which is held back'}, laid over what the nodes had up to some minutes
        before the last report.
      </ReportAge>
      {omittedNodes > 0 && (
        <p class="notice warn">
          The agent's report had no room for {plural(omittedNodes, 'node')}, which no drawing shows.
        </p>
      )}
      {nodeSets.length === 0 ? (
        <EmptyCard title="Nothing to draw">
          No node has reported its interfaces, which takes NMState, and the document sets none and attaches to none.
        </EmptyCard>
      ) : (
        <Legend sets={nodeSets} />
      )}
      <Some
        items={sets}
        most={MOST_SETS}
        noun="more drawing"
        each={(set) => <SetCard cluster={name} set={set} place={sets.indexOf(set)} findings={findings} />}
      />
      {unplaced.length > 0 && (
        <p class="notice warn chips">
          Not drawn, since they select none of these nodes:
          <Some
            items={unplaced}
            most={MOST_NODES}
            each={(id) => (
              <ObjectLink cluster={name} id={id}>
                {id}
              </ObjectLink>
            )}
          />
        </p>
      )}
      {findings.length > 0 && (
        <Card id="findings" title="Findings" aside="Checked against the last report">
          {findings.map((finding, i) => (
            <div class="entry finding" id={`finding-${i + 1}`}>
              <div class="chips">
                <span class={`badge ${toneOf(finding)}`}>{`${i + 1} · ${finding.severity}`}</span>
                <strong>{finding.rule}</strong>
                {finding.object ? (
                  <ObjectLink cluster={name} id={finding.object}>
                    <PathLabel path={finding.path} />
                  </ObjectLink>
                ) : (
                  <PathLabel path={finding.path} />
                )}
              </div>
              <p class="message">{finding.message}</p>
              <Places cluster={name} sets={sets} finding={i} />
            </div>
          ))}
        </Card>
      )}
    </>
  );
});
