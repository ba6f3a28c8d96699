// What an agent reports of its cluster's nodes.
import { z } from 'zod';

const count = z.int().min(0);

export type NodeProgress = z.infer<typeof NodeProgress>;
export const NodeProgress = z
  .object({
    total: count,
    updated: count.describe("Those that have their pool's present config."),
    degraded: count,
    done: z.boolean().describe('Every pool is updated, and none waits for the last write to be rendered.'),
    disrupted: count
      .max(1_000_000)
      .optional()
      .describe('Those that were drained or rebooted for the applied revision so far.'),
  })
  .meta({ id: 'NodeProgress', description: 'The nodes of all MachineConfigPools.' });

const name = z.string().max(253);

export type ReportedHosts = z.infer<typeof ReportedHosts>;
export const ReportedHosts = z
  .object({
    groups: z.array(
      z.object({
        labels: z.record(z.string(), z.string()).describe('Without `kubernetes.io/hostname`.'),
        network: z
          .record(z.string(), z.unknown())
          .optional()
          .describe("Part of their NodeNetworkState's `currentState`, without addresses. Absent where they have none."),
        nodes: z.array(
          z.object({
            name,
            hostname: name.optional().describe('Its label `kubernetes.io/hostname`.'),
            ips: z.array(name).describe('Its internal addresses.'),
            addresses: z.record(name, z.array(name)).optional().describe('The static ones, by interface.'),
          }),
        ),
      }),
    ),
    omitted: z.int().min(0).optional().describe('The number of nodes that did not fit.'),
  })
  .meta({ id: 'ReportedHosts', description: 'The nodes, grouped where their labels and interfaces are the same.' });
