import { Graph, layout } from '@dagrejs/dagre';
import { useMemo } from 'preact/hooks';
import type { PlannedStage } from '../../contract/plan.js';
import { mediaCell, useCell } from '../cell.js';
import { count } from '../format.js';
import { runLink } from '../place.js';
import { Icon } from '../ui/badge.js';
import { Panel } from '../ui/layout.js';
import { STAGE, STAGE_REASON } from '../vocabulary.js';
import { condense, type Group } from './condense.js';

const NODE = { width: 164, height: 46 };
/** What fits beside the icon. The whole name is the node's tooltip. */
const NAME_MAX_CHARS = 17;
const narrow = mediaCell('(max-width: 720px)');

interface Point {
  x: number;
  y: number;
}

/** A curve through the layout's bends, from the side of one node to the side of the next. */
function curve(from: Point, bends: Point[], to: Point, down: boolean): string {
  const reach = down ? { x: 0, y: NODE.height / 2 } : { x: NODE.width / 2, y: 0 };
  let last = { x: from.x + reach.x, y: from.y + reach.y };
  const start = `M${last.x} ${last.y}`;
  const steps = [...bends, { x: to.x - reach.x, y: to.y - reach.y }].map(({ x, y }) => {
    const middle = { x: (last.x + x) / 2, y: (last.y + y) / 2 };
    const handles = down ? [last.x, middle.y, x, middle.y] : [middle.x, last.y, middle.x, y];
    last = { x, y };
    return `C${handles.join(' ')} ${x} ${y}`;
  });
  return start + steps.join('');
}

function arrange(groups: Map<string, Group>, down: boolean) {
  const graph = new Graph();
  graph.setGraph({ rankdir: down ? 'TB' : 'LR', nodesep: 12, edgesep: 10, ranksep: 36, marginx: 4, marginy: 4 });
  for (const id of groups.keys()) graph.setNode(id, { ...NODE });
  for (const [id, { after }] of groups) for (const earlier of after) graph.setEdge(earlier, id, {});
  layout(graph);
  const { width, height }: { width: number; height: number } = graph.graph();
  return {
    width,
    height,
    nodes: [...groups].map(([id, group]): { id: string; group: Group; at: Point } => ({
      id,
      group,
      at: graph.node(id),
    })),
    edges: graph.edges().map((edge) => {
      const points: Point[] = graph.edge(edge).points;
      return curve(graph.node(edge.v), points.slice(2, -2), graph.node(edge.w), down);
    }),
  };
}

function Node({ run, group: { first, size }, at }: { run: string; group: Group; at: Point }) {
  const [tone, verdict] = STAGE[first.action];
  const name = size === 1 ? first.name : count(size, 'stage');
  const letters = [...name];
  return (
    <a href={runLink(run, 'stages', size === 1 ? { stage: first.name } : { action: first.action })} class={tone}>
      <title>{`${name}: ${verdict}`}</title>
      <g transform={`translate(${at.x - NODE.width / 2} ${at.y - NODE.height / 2})`}>
        <rect {...NODE} rx="7" />
        <Icon shape={tone} x={9} y={7} />
        <text x="31" y="19.5">
          {letters.length > NAME_MAX_CHARS ? `${letters.slice(0, NAME_MAX_CHARS - 1).join('')}…` : name}
        </text>
        <text x="31" y="36" class="verdict">
          {size === 1 ? STAGE_REASON[first.reason] : verdict.toLowerCase()}
        </text>
      </g>
    </a>
  );
}

export function StageGraph({ run, stages }: { run: string; stages: PlannedStage[] }) {
  const down = useCell(narrow);
  const { width, height, nodes, edges } = useMemo(() => arrange(condense(stages), down), [stages, down]);
  const grouped = nodes.length < stages.length && (
    <span class="muted">{count(stages.length, 'stage')}, grouped by depth and verdict</span>
  );
  return (
    <Panel title="Stage graph" tools={grouped}>
      <div class="graph">
        <svg width={width} height={height}>
          <title>Each stage follows those that it depends on</title>
          <path class="edges" d={edges.join('')} />
          {nodes.map(({ id, group, at }) => (
            <Node key={id} run={run} group={group} at={at} />
          ))}
        </svg>
      </div>
    </Panel>
  );
}
