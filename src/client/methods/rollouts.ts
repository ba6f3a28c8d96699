import type * as Api from '../../contract/index.ts';
import type { Listing } from '../listing.ts';
import { type CommandOptions, Methods } from './methods.ts';

export class RolloutMethods extends Methods {
  /** Newest first. */
  listRollouts(filter?: Api.RolloutFilter): Listing<Api.Rollout> {
    return this.hub.list(['v1', 'rollouts'], filter);
  }

  getRollout(id: string): Promise<Api.Rollout> {
    return this.hub.json('GET', ['v1', 'rollouts', id]);
  }

  /** What its clusters get from it. */
  getRolloutChange(id: string): Promise<Api.Preview> {
    return this.hub.json('GET', ['v1', 'rollouts', id, 'change']);
  }

  listRolloutMembers(id: string, filter?: Api.MemberFilter): Listing<Api.RolloutMember> {
    return this.hub.list(['v1', 'rollouts', id, 'clusters'], filter);
  }

  pauseRollout(id: string, query?: Pick<CommandOptions, 'reason'>): Promise<Api.Rollout> {
    return this.hub.json('POST', ['v1', 'rollouts', id, 'pause'], { query });
  }

  resumeRollout(id: string, query?: CommandOptions & { skipFailed?: boolean }): Promise<Api.Rollout> {
    return this.hub.json('POST', ['v1', 'rollouts', id, 'resume'], { query });
  }

  approveRollout(id: string, query?: CommandOptions & { wave?: number }): Promise<Api.Rollout> {
    return this.hub.json('POST', ['v1', 'rollouts', id, 'approve'], { query });
  }

  abortRollout(id: string, query?: CommandOptions & { rollback?: boolean; allAtOnce?: boolean }): Promise<Api.Rollout> {
    return this.hub.json('POST', ['v1', 'rollouts', id, 'abort'], { query });
  }
}
