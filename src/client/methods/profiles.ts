import type * as Api from '../../contract/index.ts';
import type { Listing } from '../listing.ts';
import { Methods, type WriteOptions, write } from './methods.ts';

export interface ProfileWriteOptions extends WriteOptions, Api.QueryOf<typeof Api.profileWriteQuery> {}

export class ProfileMethods extends Methods {
  listProfiles(paging?: Api.Paging): Listing<Api.Profile> {
    return this.hub.list(['v1', 'profiles'], paging);
  }

  getProfile(name: string): Promise<Api.Profile> {
    return this.hub.json('GET', ['v1', 'profiles', name]);
  }

  putProfile(name: string, spec: Api.ProfileRequest, options?: ProfileWriteOptions): Promise<Api.WrittenProfile> {
    return this.hub.json('PUT', ['v1', 'profiles', name], write(options, spec));
  }

  deleteProfile(name: string, options?: WriteOptions): Promise<Api.DeletedProfile> {
    return this.hub.json('DELETE', ['v1', 'profiles', name], write(options));
  }

  listProfileRevisions(name: string, paging?: Api.Paging): Listing<Api.ProfileRevisionSummary> {
    return this.hub.list(['v1', 'profiles', name, 'revisions'], paging);
  }

  getProfileRevision(name: string, revision: number): Promise<Api.ProfileRevision> {
    return this.hub.json('GET', ['v1', 'profiles', name, 'revisions', revision]);
  }

  /** Without `revision`, it undoes all of the profile's newest rollout, unless that is an undo itself. */
  rollBackProfile(name: string, revision?: number, options?: WriteOptions): Promise<Api.RolledBackProfile> {
    return this.hub.json('POST', ['v1', 'profiles', name, 'rollback'], write(options, { revision }));
  }
}
