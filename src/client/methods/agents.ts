import type * as Api from '../../contract/index.ts';
import { Methods } from './methods.ts';

export interface Poll {
  /** Of the bundle that the caller has. */
  etag?: string;
  /** Seconds to hold an unchanged poll. */
  wait?: number;
}

export interface PollResult {
  /** Undefined where it is unchanged. */
  bundle?: Api.Bundle;
  etag: string;
  /** When to come back, where the hub could not hold the poll. */
  retryAfterSeconds?: number;
}

export class AgentMethods extends Methods {
  async getBundle(name: string, { etag, wait }: Poll = {}): Promise<PollResult> {
    const call = { query: { wait }, headers: etag ? { 'if-none-match': etag } : undefined };
    const answer = await this.hub.send('GET', ['v1', 'clusters', name, 'bundle'], call);
    const { status, headers } = answer.response;
    return {
      bundle: status === 304 ? undefined : this.hub.parse(answer),
      etag: headers.get('etag') ?? '',
      retryAfterSeconds: Number(headers.get('retry-after')) || undefined,
    };
  }

  async getCloudConf(name: string): Promise<string> {
    return (await this.hub.send('GET', ['v1', 'clusters', name, 'cloud.conf'])).text;
  }

  getStatus(name: string): Promise<Api.ClusterStatus> {
    return this.hub.json('GET', ['v1', 'clusters', name, 'status']);
  }

  async putStatus(name: string, report: Api.StatusReport): Promise<void> {
    await this.hub.send('PUT', ['v1', 'clusters', name, 'status'], { body: report });
  }

  requestPermit(name: string, request: Api.PermitRequest): Promise<Api.Permit> {
    return this.hub.json('POST', ['v1', 'clusters', name, 'permit'], { body: request });
  }

  getSchemas(name: string): Promise<Api.ReportedSchemas> {
    return this.hub.json('GET', ['v1', 'clusters', name, 'schemas']);
  }

  async putSchemas(name: string, report: Api.SchemaReport): Promise<void> {
    await this.hub.send('PUT', ['v1', 'clusters', name, 'schemas'], { body: report });
  }

  createAgentToken(name: string, options: Api.TokenOptions = {}): Promise<Api.IssuedToken> {
    return this.hub.json('POST', ['v1', 'clusters', name, 'tokens'], { body: options });
  }

  /** YAML for `oc apply -f -`, with a one-time enrolment token. */
  async createAgentManifest(name: string, options: Api.AgentManifestRequest = {}): Promise<string> {
    return (await this.hub.send('POST', ['v1', 'clusters', name, 'agent-manifest'], { body: options })).text;
  }

  /** This client's own token ends at once, and the one with that SHA-256 hash takes its place. */
  async exchangeCredential(name: string, tokenHash: string): Promise<void> {
    await this.hub.send('POST', ['v1', 'clusters', name, 'credential'], { body: { tokenHash } });
  }
}
