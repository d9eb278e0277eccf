import { type Static, Type } from "@sinclair/typebox";
import { Agent, Count, Nullable, StrictObject } from "./fields.ts";
import { Route } from "./route.ts";

export const Factor = Type.Number({ description: "Half of the estimates were off by less than this factor" });

export const Calibration = StrictObject({
  accuracy: Nullable(
    StrictObject({
      tasks: Count("The latest measured tasks, up to 200"),
      raw: Factor,
      calibrated: Factor,
      forecast: Nullable(Factor, "null until a task had one"),
      rangeHeld: Nullable(Type.Number(), "The share that cost between p10 and p90"),
    }),
    "null until a routed task has been measured",
  ),
  windowTasks: Count("The maximum number of tasks in a window"),
  neededTasks: Count("The minimum number of tasks for a ratio"),
  windows: Type.Array(
    StrictObject({
      agent: Agent,
      route: Route,
      lane: Nullable(Type.String(), "null for the window of all lanes"),
      ratios: Type.Array(Type.Number(), { description: "Measured / raw, oldest first" }),
      ratio: Nullable(Type.Number(), "Their median"),
    }),
  ),
});
export type Calibration = Static<typeof Calibration>;
