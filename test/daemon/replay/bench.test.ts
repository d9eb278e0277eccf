import { expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";

test("bench takes the five newest transcripts over 200 KB, and opens no task", async () => {
  const app = createTestApplication();
  const large = Array.from({ length: 6 }, () => app.claude().prompt("x".repeat(200_001)).reply({ input: 500 }));
  app.claude().turn();
  await app.sweep();
  const { transcripts, caveat } = await app.api.bench();
  expect(transcripts.map(({ sessionId }) => sessionId)).toEqual(
    large
      .slice(1)
      .map(({ id }) => id)
      .reverse(),
  );
  expect(transcripts[0]).toMatchObject({
    turns: 1,
    measured: { cost: 1000 },
    estimate: { raw: 65_000, calibrated: 65_000 },
  });
  expect(caveat).toContain("cannot show what the other route would have cost");
  expect((await app.api.tasks()).tasks).toEqual([]);
});
