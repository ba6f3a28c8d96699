import { startWorker } from '../support/hub.ts';
import { describeWith } from '../support/suite.ts';
import { apiSuite } from './suite/index.ts';
import { onPostgres } from './world.ts';

describeWith(['postgres'], 'the API on workerd with Hyperdrive', () =>
  apiSuite(onPostgres({}, startWorker), { holdsPolls: false }),
);
