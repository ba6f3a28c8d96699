import type * as Api from '../../contract/index.ts';
import type { Listing } from '../listing.ts';
import { Methods } from './methods.ts';

export class FleetMethods extends Methods {
  getFleetSummary(query?: Api.FleetFilter): Promise<Api.FleetSummary> {
    return this.hub.json('GET', ['v1', 'fleet'], { query });
  }

  listUpgradeChecks(query: Api.UpgradeQuery): Listing<Api.UpgradeCheck> {
    return this.hub.list(['v1', 'upgrade-check'], query);
  }

  getUpgradeSummary(query: Api.UpgradeFilter): Promise<Api.UpgradeSummary> {
    return this.hub.json('GET', ['v1', 'upgrade-check', 'summary'], { query });
  }

  getCalendar(filter?: Api.CalendarFilter): Promise<Api.Calendar> {
    return this.hub.json('GET', ['v1', 'calendar'], { query: filter });
  }

  listDisruptions(filter?: Api.DisruptionFilter): Listing<Api.Disruption> {
    return this.hub.list(['v1', 'disruptions'], filter);
  }

  /** To follow the feed, call `page` again and again with the last page's `cursor`. */
  listAudit(filter?: Api.AuditFilter): Listing<Api.AuditEvent, Api.AuditPage> {
    return this.hub.list(['v1', 'audit'], filter);
  }

  getAuditEvent(id: number): Promise<Api.AuditEventDetail> {
    return this.hub.json('GET', ['v1', 'audit', id]);
  }

  /** In Prometheus' text format. */
  async getMetrics(): Promise<string> {
    return (await this.hub.send('GET', ['metrics'])).text;
  }

  getHealth(): Promise<Api.ServiceStatus> {
    return this.hub.json('GET', ['healthz']);
  }

  getReadiness(): Promise<Api.ServiceStatus> {
    return this.hub.json('GET', ['readyz']);
  }
}
