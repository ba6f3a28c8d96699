import type * as Api from '../../contract/index.ts';
import type { Listing } from '../listing.ts';
import { Methods } from './methods.ts';

export class PlanMethods extends Methods {
  createPlan(request: Api.PlanRequest, query?: Api.DryRun): Promise<Api.Plan> {
    return this.hub.json('POST', ['v1', 'plans'], { query, body: request });
  }

  /** For a plan whose documents are over the body limit. */
  createPlanPart(documents: Api.PlanDocument[]): Promise<Api.PlanPart> {
    return this.hub.json('POST', ['v1', 'plan-parts'], { body: { documents } });
  }

  /** Newest first. */
  listPlans(filter?: Api.PlanFilter): Listing<Api.PlanHeader> {
    return this.hub.list(['v1', 'plans'], filter);
  }

  getPlan(id: string): Promise<Api.Plan> {
    return this.hub.json('GET', ['v1', 'plans', id]);
  }

  approvePlan(id: string, query?: Api.DryRun): Promise<Api.Plan> {
    return this.hub.json('POST', ['v1', 'plans', id, 'approve'], { query });
  }

  applyPlan(id: string, request: Api.ApplyRequest = {}, query?: Api.DryRun): Promise<Api.Plan> {
    return this.hub.json('POST', ['v1', 'plans', id, 'apply'], { query, body: request });
  }

  listOwners(filter?: Api.OwnerFilter): Listing<Api.Owner> {
    return this.hub.list(['v1', 'owners'], filter);
  }
}
