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
