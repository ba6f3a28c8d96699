export { describeNeed, hasFeature, SEES_POOLS } from './grants.ts'; // MOVED
export { agentNeeds, agentWarnings, type Sent } from './revision-needs.ts'; // MOVED
