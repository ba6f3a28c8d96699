import type * as Api from '../../contract/index.ts';
import type { Listing } from '../listing.ts';
import { Methods, type WriteOptions, write } from './methods.ts';

export class PolicyMethods extends Methods {
  listPolicies(paging?: Api.Paging): Listing<Api.Policy> {
    return this.hub.list(['v1', 'policies'], paging);
  }

  getPolicy(name: string): Promise<Api.Policy> {
    return this.hub.json('GET', ['v1', 'policies', name]);
  }

  putPolicy(name: string, spec: Api.PolicySpec, options?: WriteOptions): Promise<Api.WrittenPolicy> {
    return this.hub.json('PUT', ['v1', 'policies', name], write(options, spec));
  }

  /** Only a dry run has an outcome: the changes that the policy holds back. */
  async deletePolicy(name: string, options?: WriteOptions): Promise<Api.Preview | undefined> {
    const answer = await this.hub.send('DELETE', ['v1', 'policies', name], write(options));
    return options?.dryRun ? this.hub.parse(answer) : undefined;
  }
}
