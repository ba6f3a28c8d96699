import { describe, expect, test } from 'vitest';
import { MAX_BODY_BYTES } from '../../src/domain/json/value.ts';
import { batched } from '../../src/hub/core/scheduling.ts';
import { BodyLimiter } from '../../src/runtime/listener.ts';
import { StoreError } from '../../src/store/store.ts';

describe('a batch', () => {
  async function runAll(inputs, fail = (_batch) => {}, limits = {}) {
    const batches = [];
    const double = batched(
      async (batch) => {
        batches.push(batch);
        fail(batch);
        return batch.map((n) => n * 2);
      },
      { maxSize: 3, maxInFlight: 1, ...limits },
    );
    const outputs = await Promise.all(inputs.map((n) => double(n).catch(({ code }) => code)));
    return { batches, outputs };
  }
  const failing = (code) => (batch) => {
    if (batch.includes(2)) throw new StoreError({ code });
  };

  test('takes what arrives together, up to its size and with each key once', async () => {
    const { batches, outputs } = await runAll([1, 1, 2, 3, 4], undefined, { keyOf: String });
    expect(batches.map(String)).toEqual(['1,2,3', '1,4']);
    expect(outputs).toEqual([2, 2, 4, 6, 8]);
  });

  test('fails only the input that Postgres refuses', async () => {
    expect((await runAll([1, 2, 3], failing('22P05'))).outputs).toEqual([2, '22P05', 6]);
  });

  test('is not run again after an outage, when it may have been stored', async () => {
    const { batches, outputs } = await runAll([1, 2], failing('CONNECTION_CLOSED'));
    expect(batches).toHaveLength(1);
    expect(outputs).toEqual(['CONNECTION_CLOSED', 'CONNECTION_CLOSED']);
  });
});

describe('the intake', () => {
  test('works on one large body at a time, lets small ones pass, and refuses past its queue', async () => {
    const intake = new BodyLimiter();
    const [started, finishers] = [[], []];
    const large = Array.from({ length: 10 }, (_, i) =>
      intake
        .run(MAX_BODY_BYTES, () => {
          started.push(i);
          return i > 0 ? i : new Promise((_, reject) => finishers.push(reject));
        })
        .catch(({ code }) => code),
    );
    expect(await intake.run(2000, () => 'small')).toBe('small');
    expect(started).toEqual([0]);
    finishers[0]({ code: 'failed' });
    expect(await Promise.all(large)).toEqual(['failed', 1, 2, 3, 4, 5, 6, 7, 8, 'rate-limited']);
  });
});
